"""Time `ucanny preview` as a whole process, and what a segmenter's samples cost beyond itself.

    python benchmarks/preview.py

Exits with 1 if a 512 x 512 preview takes over 4 s. Processor seconds are shown too, since they
change less on a busy machine.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from ucanny_hpc.settings.files import load
from ucanny_hpc.study.prepare import prepare
from ucanny_hpc.trials.runner import Trials

MOST_SECONDS = 4
SCENES = ((512, 64), (512, 30), (512, 16), (2048, 32))  # side, and pitch of the discs
REPEATS = 3
SEGMENTER = """
import functools, numpy

@functools.cache
def labels():
    return numpy.load(__file__.replace(".py", ".npy"))

def segment(image):
    return labels()
"""


def discs(side: int, pitch: int) -> np.ndarray:
    """A lattice of bright discs, with noise."""
    y, x = np.ogrid[:pitch, :pitch]
    cell = 40 + 120 * np.clip(0.3 * pitch - np.hypot(y - pitch / 2, x - pitch / 2), 0, 1)
    image = np.tile(cell.astype(np.float32), (side // pitch,) * 2)
    image = np.pad(image, (0, side % pitch), constant_values=40)
    return (image + 6 * np.random.default_rng(0).standard_normal(image.shape, "f4")).astype("u1")


def time_preview(image: Path) -> tuple[float, float, str]:
    """The wall and processor seconds of one preview, and its count of layers."""
    command = [sys.executable, "-m", "ucanny_hpc", "preview", image.name]
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(command, cwd=image.parent, capture_output=True, text=True, check=True)
    wall, after = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, sum(after[:2]) - sum(before[:2]), done.stdout.split()[1]


def time_segmenter(folder: Path, samples: int = 200) -> float:
    """Milliseconds of a 512 x 512 sample whose segmenter only hands back ready labels."""
    image = discs(512, 64)
    (case,) = load(image).cases
    np.save(folder / "ready.npy", prepare(image, case.settings).reference.labels)
    (folder / "ready.py").write_text(SEGMENTER)
    (case,) = load(image, {"segmenter": f"{folder}/ready.py:segment"}).cases
    trials = Trials(prepare(image, case.settings))
    trials.run(0, 1)
    began = time.thread_time()
    trials.run(0, samples)
    return 1000 * (time.thread_time() - began) / samples


def main() -> None:
    missed = False
    print("| Image | Layers | Seconds | Processor seconds |", "|---" * 4 + "|", sep="\n")
    with tempfile.TemporaryDirectory() as name:
        image = Path(name, "discs.npy")
        for side, pitch in SCENES:
            np.save(image, discs(side, pitch))
            # The least of several, so that compiling is left out.
            wall, processor, layers = min(time_preview(image) for _ in range(REPEATS))
            missed |= side == 512 and wall > MOST_SECONDS
            print(f"| {side} x {side} | {layers} | {wall:.1f} | {processor:.1f} |", flush=True)
        print(f"\nA segmenter's sample, less the segmenter: {time_segmenter(Path(name)):.1f} ms")
    sys.exit(int(missed))


if __name__ == "__main__":
    main()
