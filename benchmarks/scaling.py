"""How a run scales with workers, cases and samples, and what a task costs.

    python benchmarks/scaling.py [million] [memory] [workers] [sweep] [task]

With no argument, all five are measured. Stores go to a temporary folder. Use an idle machine.
A child process inherits its parent's peak memory, so the memory is measured first.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

import ucanny_hpc
from ucanny_hpc.execution.executing import execute
from ucanny_hpc.settings.files import load as load_plan

SETTINGS = {"noise": 5, "sigma": 2, "low": 0.1, "high": 0.3}
MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024


def discs(side: int, per_side: int = 1, seed: int = 0) -> np.ndarray:
    """Return an 8-bit image of discs on a grid, with a radius that depends on the seed."""
    cell = side / per_side
    y, x = np.mgrid[:side, :side] % cell - cell / 2
    radius = cell * np.random.default_rng(seed).uniform(0.28, 0.32)
    return (30 + 170 * np.clip(radius - np.hypot(y, x), 0, 1)).astype(np.uint8)


def time_run(image: Any, **settings: Any) -> float:
    """Return the seconds that `ucanny_hpc.run` takes, from the call to the opened result."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        ucanny_hpc.run(image, folder, quiet=True, **SETTINGS | settings)
        return time.perf_counter() - began


def workers() -> None:
    image, samples = discs(512, 8), 40_000
    one, two = (time_run(image, samples=samples, workers=count) for count in (1, 2))
    print(
        f"{samples:,} samples of 512 x 512: {one:.1f} s on one worker, {two:.1f} s on two: "
        f"{one / two:.2f}x"
    )


def sweep() -> None:
    cases, side, samples = 500, 128, 1000
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(cases):
            np.save(Path(folder, f"{seed:03}.npy"), discs(side, 2, seed))
        many = time_run(Path(folder, "*.npy"), samples=samples, workers=2)
    # The long case keeps 100 label images, and the sweep 100 for each case.
    one = time_run(discs(side, 2), samples=cases * samples, workers=2)
    print(
        f"{cases} images of {side} x {side}, {samples:,} samples each, two workers: "
        f"{many:.1f} s, against {one:.1f} s for one case: {one / many:.0%} of its rate, "
        f"{(many - one) / cases * 2e3:.0f} ms of one core more for each case"
    )


def _in_new_process(samples: int) -> tuple[float, float]:
    """Return the seconds and the peak megabytes of a whole process that runs a 57 x 57 image."""
    began = time.perf_counter()
    command = [sys.executable, __file__, "--samples", str(samples)]
    peak = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return time.perf_counter() - began, peak / 1e6


def million() -> None:
    seconds, peak = _in_new_process(10**6)
    print(f"10^6 samples of 57 x 57, two workers, whole process: {seconds:.1f} s, {peak:.0f} MB")


def memory() -> None:
    (_, small), (seconds, large) = _in_new_process(10**6), _in_new_process(10**7)
    print(
        f"Peak memory of driver and two workers: {small:.0f} MB at 10^6 samples, "
        f"{large:.0f} MB at 10^7 ({seconds:.0f} s)"
    )


def task() -> None:
    tasks = 2000
    plan = load_plan(discs(57), SETTINGS | {"samples": tasks, "chunk_size": 1, "keep_labels": 0})
    with tempfile.TemporaryDirectory() as folder:
        began = time.process_time()
        execute(plan, folder, quiet=True)
        seconds = time.process_time() - began
        files = sum(1 for _ in Path(folder).glob("*/c.*"))
    print(
        f"A task of one sample: {seconds / tasks * 1e3:.1f} ms of processor time in driver, "
        f"scheduler and worker together, and {files / tasks:.0f} files"
    )


BENCHMARKS = {function.__name__: function for function in (million, memory, workers, sweep, task)}

if __name__ == "__main__":
    if sys.argv[1:2] == ["--samples"]:
        time_run(discs(57), samples=int(sys.argv[2]), workers=2)
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * MAXRSS_UNIT)
    else:
        chosen = [BENCHMARKS[name] for name in sys.argv[1:] or BENCHMARKS]
        time_run(discs(57), samples=10)  # compiles, or loads, the kernels
        for benchmark in chosen:
            benchmark()
