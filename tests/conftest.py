import os
import shutil
from pathlib import Path

import polars as pl
import pytest
from hypothesis import HealthCheck, Phase, settings

settings.register_profile(
    "thorough", database=None, deadline=None, max_examples=1000, suppress_health_check=list(HealthCheck)
)
# Shrinking a failing study takes minutes, so it is left to the thorough profile.
QUICK = {"derandomize": True, "max_examples": 40, "phases": [Phase.explicit, Phase.generate]}
settings.register_profile("seeded", settings.get_profile("thorough"), **QUICK)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))

REFERENCE_DATA = Path(os.environ.get("DFDIAG_REFERENCE_DATA", Path(__file__).parents[2] / "shared"))


@pytest.fixture(params=["polars", "pandas"])
def backend(request):
    """Turns a polars frame, or a dict of columns, into a frame of each library in turn."""

    def convert(frame):
        frame = pl.DataFrame(frame, strict=False)
        return frame if request.param == "polars" else frame.to_pandas()

    convert.name = request.param
    return convert


@pytest.fixture(scope="module")
def browser():
    """Chromium. It ends with each module, since Playwright's event loop would stop other tests from starting theirs."""
    from playwright.sync_api import sync_playwright

    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=quiet)


@pytest.fixture
def reference():
    """Finds a file of real data with independent answers. That data is not part of the project."""

    def find(relative):
        path = REFERENCE_DATA / relative
        if not path.exists():
            reason = f"no reference data at {path}; set DFDIAG_REFERENCE_DATA to its folder"
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
        return path

    return find


@pytest.fixture
def study(reference):
    """Reads a table of a real study, as in study("tony/marks")."""
    return lambda name: pl.read_csv(reference(f"studies/{name}.csv"), infer_schema_length=None)


@pytest.fixture
def matched(study, backend):
    """Gives a real free-response study's findings, on each backend."""
    return lambda name: backend(study(f"{name}/marks")).diag.match(backend(study(f"{name}/truth")), score="rating")
