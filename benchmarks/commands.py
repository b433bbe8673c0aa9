"""Time and peak memory of the `ucanny` command as a whole process, with no settings given.

python benchmarks/commands.py [start] [growth] [giant] [none] [--folder IMAGES]
"""

import argparse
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
    image = np.lib.format.open_memmap(path, "w+", np.uint16, (side, side))
    pitch, rng = side / per_side, np.random.default_rng(0)
    for top in range(0, side, 100):
        y, x = np.ogrid[top : min(top + 100, side), :side]
        inside = 0.3 * pitch - np.hypot(y % pitch - pitch / 2, x % pitch - pitch / 2)
        image[top : top + 100] = (
            5000 + 12_000 * inside.clip(0, 1) + rng.normal(0, 500, inside.shape)
        )
    image.flush()


def run(
    name: str, side: int, per_side: int, samples: int, images: int = 1, **environment: str
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        image, store = Path(folder, "0.npy"), Path(folder, "run.zarr")
        save_discs(image, side, per_side)
        for copy in range(1, images):
            image.with_stem(str(copy)).hardlink_to(image)
        source = image if images == 1 else image.with_stem("*")
        options = ["--samples", samples, "--workers", 2, "--quiet"]
        seconds, peak = measure("run", source, "-o", store, *options, **environment)
    job = f"{images} of " * (images > 1) + f"{side:,} x {side:,}, {per_side**2:,} objects"
    print(f"| {name} | {job}, {samples:,} samples | {seconds:.1f} | {peak:.2f} |", flush=True)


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
    run("Ten times the images", 1000, 14, 2000, images=10)


def giant() -> None:
    run("A very large image", 10_000, 142, 100)


def race_folder(images: Path) -> None:
    """Time a folder on one worker and on two, and then OpenCV with each image's blur."""
    with tempfile.TemporaryDirectory() as folder:
        one, two = (
            measure("run", images, "-o", Path(folder, f"{count}.zarr"), "--workers", count)[0]
            for count in (1, 2)
        )
        from speed import opencv_seconds

        import ucanny_hpc
        from ucanny_hpc.store.reading import read_settings

        cases = [case.to_dataset() for case in ucanny_hpc.open(Path(folder, "1.zarr")).values()]
        opencv = sum(
            case.sizes["sample"] * opencv_seconds(case.image.values, read_settings(case), 2_000_000)
            for case in cases
        )
    print(
        f"\n{len(cases)} images: OpenCV {opencv:.0f} s; one worker {one:.1f} s, {opencv / one:.1f} "
        f"times as fast; two workers {two:.1f} s, {one / two:.2f} times as fast as one."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["start", "growth", "giant"])
    parser.add_argument("--folder", type=Path, help="of images, to be run with no settings")
    options = parser.parse_args()
    print("| Command | Job | Seconds | Peak GB |\n|---|---|---|---|")
    for part in options.parts:
        {"start": start, "growth": growth, "giant": giant, "none": lambda: None}[part]()
    if options.folder:
        race_folder(options.folder)


if __name__ == "__main__":
    main()
