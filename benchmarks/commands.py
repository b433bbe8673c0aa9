"""Time and peak memory of the `ucanny` command as a whole process, with no settings given.

python benchmarks/commands.py [start] [growth] [giant]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np


def measure(*arguments: object, **environment: str) -> tuple[float, float]:
    """Return the seconds and peak gigabytes of one command."""
    began = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "ucanny_hpc", *map(str, arguments)],
        env=os.environ | environment,
        stdout=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return time.perf_counter() - began, usage.ru_maxrss / 1e6


def save_discs(path: Path, side: int, per_side: int) -> None:
    """A lattice of noisy discs, drawn in strips so that this process stays small."""
    image = np.lib.format.open_memmap(path, "w+", np.uint8, (side, side))
    pitch, rng = side / per_side, np.random.default_rng(0)
    for top in range(0, side, 100):
        y, x = np.ogrid[top : min(top + 100, side), :side]
        inside = 0.3 * pitch - np.hypot(y % pitch - pitch / 2, x % pitch - pitch / 2)
        image[top : top + 100] = 50 + 120 * np.clip(inside, 0, 1) + rng.normal(0, 5, inside.shape)
    image.flush()


def run(name: str, side: int, per_side: int, samples: int, **environment: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        image, store = Path(folder, "image.npy"), Path(folder, "run.zarr")
        save_discs(image, side, per_side)
        options = ["--samples", samples, "--workers", 2, "--quiet"]
        seconds, peak = measure("run", image, "-o", store, *options, **environment)
    job = f"{side:,} x {side:,}, {per_side**2:,} objects, {samples:,} samples"
    print(f"| {name} | {job} | {seconds:.1f} | {peak:.2f} |", flush=True)


def start() -> None:
    seconds, peak = min(measure("--help") for _ in range(5))
    print(f"| `ucanny --help` | | {seconds:.2f} | {peak:.2f} |")
    with tempfile.TemporaryDirectory() as empty:
        run("First ever run, compiling", 512, 8, 1000, NUMBA_CACHE_DIR=empty)
        run("The same, compiled", 512, 8, 1000, NUMBA_CACHE_DIR=empty)


def growth() -> None:
    run("Base", 1000, 14, 2000)
    run("Ten times the pixels", 3162, 14, 2000)
    run("Ten times the layers", 1000, 44, 2000)
    run("Ten times the samples", 1000, 14, 20_000)


def giant() -> None:
    run("A very large image", 10_000, 142, 100)


if __name__ == "__main__":
    print("| Command | Job | Seconds | Peak GB |\n|---|---|---|---|")
    for part in sys.argv[1:] or ("start", "growth", "giant"):
        {"start": start, "growth": growth, "giant": giant}[part]()
