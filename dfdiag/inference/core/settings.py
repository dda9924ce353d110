"""The arguments that shape an interval, and the progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import NormalDist

from dfdiag.errors import check_choice, check_number, check_whole

SECONDS_BEFORE_A_BAR = 2
MOST_RESAMPLES = 1_000_000


@dataclass(frozen=True)
class Settings:
    level: float = 0.95
    resamples: int = 2000
    seed: int = 0
    progress: bool | None = None

    def __post_init__(self) -> None:
        check_choice("progress", self.progress, [None, True, False])
        object.__setattr__(self, "level", check_number("level", self.level, 0, 1, strict=True))
        object.__setattr__(self, "resamples", check_whole("resamples", self.resamples, 2, MOST_RESAMPLES))
        object.__setattr__(self, "seed", check_whole("seed", self.seed, 0))

    @property
    def tail(self) -> float:
        return (1 - self.level) / 2

    @property
    def z(self) -> float:
        return -NormalDist().inv_cdf(self.tail)

    @contextmanager
    def bar(self, total: int, task: str) -> Iterator[Callable[[int], object]]:
        """Yield a function to report steps to. By default they show only where someone is watching a long task."""
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        if not (watched if self.progress is None else self.progress):
            yield lambda steps: None
            return
        from tqdm import tqdm

        with tqdm(total=total, desc=task, delay=0 if self.progress else SECONDS_BEFORE_A_BAR, leave=False) as bar:
            yield bar.update
