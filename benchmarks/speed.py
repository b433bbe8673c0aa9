"""Times `ucanny_hpc.run` on one core, beside OpenCV. Prints the tables of docs/performance.md.

    python benchmarks/speed.py [scenes] [options] [none] [--images FILE ...]

Our times are wall times of the whole call: finding, sampling areas and writing the store, but not
compiling. Run it on an idle machine.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from peers import HIGH, LOW, NOISE, SCENES, Scene, draw, opencv_sampler, skimage_sampler

import ucanny_hpc
from ucanny_hpc.store.reading import read_settings

PIXELS = 2_000_000_000  # sampled in each timed run
ROUNDS = 2


def peer_seconds(sample: Callable[[], Any], pixels: int, budget: int = 20_000_000) -> float:
    """The best of five short timings of one sample."""
    repeats, timings = max(1, budget // pixels), []
    for _ in range(5):
        start = time.perf_counter()
        for _ in range(repeats):
            sample()
        timings.append((time.perf_counter() - start) / repeats)
    return min(timings)


def our_seconds(image: Any, samples: int, **settings: Any) -> tuple[float, Any]:
    """Return the time for each sample of one run, and its resolved settings."""
    settings = {"measures": "area"} | settings
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        data = ucanny_hpc.run(
            image, Path(folder, "run.zarr"), samples=samples, workers=1, quiet=True, **settings
        )
        return (time.perf_counter() - start) / samples, read_settings(data)


def scene_settings(scene: Scene) -> dict[str, Any]:
    blur = {"sigma": scene.sigma, "kernel_size": scene.kernel_size}
    return {"noise": NOISE, "low": LOW, "high": HIGH, **blur}


def in_bytes(image: np.ndarray) -> np.ndarray:
    if image.dtype == np.uint8:
        return image
    return np.interp(image, (image.min(), image.max()), (0, 255)).astype(np.uint8)


def opencv_seconds(image: np.ndarray, resolved: Any, budget: int = 20_000_000) -> float:
    """OpenCV is given our blur."""
    sample = opencv_sampler(in_bytes(image), resolved.sigma.median, resolved.kernel_size)
    return peer_seconds(sample, image.size, budget)


def race(name: str, image: np.ndarray, **settings: Any) -> float:
    """Take turns with OpenCV. Return the ratio of the best times."""
    ours = opencv = np.inf
    for _ in range(ROUNDS):
        seconds, resolved = our_seconds(image, -(-PIXELS // image.size), **settings)
        ours, opencv = min(ours, seconds), min(opencv, opencv_seconds(image, resolved))
    blur = resolved.sigma.median, resolved.kernel_size
    skimage = peer_seconds(skimage_sampler(in_bytes(image), *blur), image.size, budget=500_000)
    times = " | ".join(f"{t / image.size * 1e9:.2f}" for t in (ours, opencv, skimage))
    size = " x ".join(map(str, image.shape))
    print(f"| {name} | {size} | {times} | {opencv / ours:.1f} | {skimage / ours:.0f} |", flush=True)
    return opencv / ours


def race_heading() -> None:
    print("\nNanoseconds a pixel, and how many times faster we are.\n")
    print("| Image | Pixels | Ours | OpenCV | scikit-image | x OpenCV | x scikit-image |")
    print("|---" * 7 + "|")


def scenes() -> None:
    race_heading()
    for name, scene in SCENES.items():
        race(name, draw(scene), **scene_settings(scene))


def options() -> None:
    image, plain = draw(SCENES["dense"]), scene_settings(SCENES["dense"])
    coloured = np.dstack([image] * 3)
    variants = {
        "plain": (image, {}),
        "all measures": (image, {"measures": "all"}),
        "uncertain blur, 1.5:2": (image, {"sigma": "1.5:2"}),
        "noise map": (image, {"noise": np.full(image.shape, NOISE)}),
        "Poisson noise": (image, {"noise": "poisson(0.2, 3)"}),
        "noise correlated over 1 pixel": (image, {"noise": 2, "noise_correlation": 1}),
        "noise correlated over 2 pixels": (image, {"noise": 2, "noise_correlation": 2}),
        "16-bit": (image.astype(np.uint16) * 257, {"noise": NOISE * 257}),
        "float": (image / 255, {"noise": NOISE / 255}),
        **{
            f"filter {name}": (image, {"filter": name, "kernel_size": None})
            for name in ("gaussian-derivative", "adate", "adate-centred")
        },
        "interpolated suppression": (image, {"suppression": "interpolated"}),
        "tracing": (image, {"objects": "edges-once"}),
        "tracing, and all measures": (image, {"objects": "edges-once", "measures": "all"}),
        "Lab colour": (coloured, {"colour": "lab"}),
        "tracing in Lab colour": (coloured, {"colour": "lab", "objects": "edges-once"}),
    }
    best = dict.fromkeys(variants, np.inf)
    for _ in range(ROUNDS):
        for name, (pixels, changes) in variants.items():
            best[name] = min(best[name], our_seconds(pixels, 2000, **plain | changes)[0])
    print("\n| The dense scene with | Cost over the plain case |\n|---|---|")
    for name, seconds in list(best.items())[1:]:
        print(f"| {name} | {seconds / best['plain']:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["scenes", "options"])
    parser.add_argument("--images", nargs="+", default=[], help="files to run with no settings")
    arguments = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    our_seconds(draw(SCENES["small"]), 100)  # compiles
    for part in arguments.parts:
        {"scenes": scenes, "options": options, "none": lambda: None}[part]()
    if arguments.images:
        race_heading()
        ratios = [race(Path(p).name, ucanny_hpc.read_image(p).values) for p in arguments.images]
        least, median, most = np.quantile(ratios, (0, 0.5, 1))
        print(f"\nOver these images, {least:.1f} to {most:.1f} x OpenCV; median {median:.1f}.")


if __name__ == "__main__":
    main()
