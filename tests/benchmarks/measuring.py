"""Time a call, and find its peak memory."""

import multiprocessing
import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

STATUS = Path("/proc/self/status")


def best_time(call, repeats=5):
    """Return the shortest of some runs, in seconds, and the answer. A slow call is repeated less."""
    times = []
    while len(times) < repeats and (not times or sum(times) < 6):
        answer = None
        start = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - start)
    return min(times), answer


def best_times(calls, rounds=11):
    """Time calls that are close by turns, so that a busy spell on the machine hits them alike."""
    return [
        min(times) for times in zip(*([best_time(call, 1)[0] for call in calls] for _ in range(rounds)), strict=True)
    ]


def resident(field="VmHWM"):
    """Read this process's peak (or, with VmRSS, present) memory in MB. Only Linux tells."""
    return int(re.search(rf"{field}:\s+(\d+)", STATUS.read_text())[1]) / 1000 if STATUS.exists() else float("nan")


def in_a_new_process(function, *arguments):
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def import_first_from(folder):
    sys.path.insert(0, folder)


def _extra_memory(prepare, arguments):
    call = prepare(*arguments)
    if STATUS.exists():
        STATUS.with_name("clear_refs").write_text("5")  # forget the peak so far
    before = resident("VmRSS")
    call()
    return resident() - before


def extra_memory(prepare, *arguments):
    """Measure the call that `prepare(*arguments)` returns, in MB, where no allocator holds memory from before."""
    return in_a_new_process(_extra_memory, prepare, arguments)


def seconds(value):
    return f"{value * 1000:.3g} ms" if value < 1 else f"{value:.3g} s"
