"""Checks a GPU against the CPU, then times it beside one CPU core and a CuPy pipeline.

    python benchmarks/gpu.py [--seconds 10]

It needs the `test` extra, a `cuda` extra and CuPy. Our times are wall times of the whole of
`ucanny_hpc.run`, with the store, but not compiling. CuPy's are of its samples alone, at the best
of several batch sizes. Run it on an idle machine.

`--tiny` rehearses the command on one very small scene, with NumPy in the place of CuPy. With
NUMBA_ENABLE_CUDASIM=1 that needs no GPU. Its figures mean nothing.
"""

import argparse
import math
import sys
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from cupy_peer import batch_sampler
from peers import SCENES, Scene, draw
from speed import our_seconds, scene_settings

from ucanny_hpc.errors import UcannyError
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.study.prepare import prepare
from ucanny_hpc.trials.gpu.devices import identify_gpu
from ucanny_hpc.trials.runner import Trials

EXACT = ("status", "layer_label", "pixel_area", "region_area", "object_count")
AREA_TOLERANCE = 1e-9
CHECKED_SAMPLES = 200
PEER_BATCH_PIXELS = (2**22, 2**24, 2**26)
TINY_SCENES = {"rehearsal": Scene(24, 24, 1, 1, 5)}


def differences(cpu: Mapping[str, np.ndarray], gpu: Mapping[str, np.ndarray]) -> list[str]:
    """Return the names of the variables in which the two disagree."""
    names = [name for name in EXACT if not np.array_equal(gpu[name], cpu[name], equal_nan=True)]
    if not np.allclose(gpu["area"], cpu["area"], rtol=AREA_TOLERANCE, atol=0, equal_nan=True):
        names.append("area")
    return names


def check_agreement(scenes: Mapping[str, Scene], samples: int) -> None:
    for name, scene in scenes.items():
        study = prepare(draw(scene), Settings(device="cuda", **scene_settings(scene)))
        cpu, gpu = Trials(study).run(0, samples), Trials(study, on_gpu=True).run(0, samples)
        if not np.isfinite(cpu["area"]).any():
            sys.exit(f"The scene {name} has no area to compare.")
        if wrong := differences(cpu, gpu):
            sys.exit(f"The GPU and the CPU differ on the scene {name}, in: {', '.join(wrong)}.")
    print(
        f"The GPU agrees with the CPU on {samples} samples of each scene: {', '.join(EXACT)} are "
        f"equal, and area is within a relative {AREA_TOLERANCE:g}."
    )


def time_ours(scene: Scene, device: str, seconds: float) -> float:
    """Return the time for a sample, in a run that lasts at least `seconds`."""
    run = partial(our_seconds, draw(scene), device=device, **scene_settings(scene))
    samples = 2
    run(samples)  # compiles
    while (elapsed := run(samples)[0] * samples) < seconds:
        samples = math.ceil(samples * min(30, 1.5 * seconds / elapsed))
    return elapsed / samples


def time_batches(sample: Callable[[], Any], seconds: float) -> float:
    """Return the time for a batch. Reading its counts on the host waits for the device."""
    sample().tolist()  # compiles, and fills the memory pool
    batches, start = 1, time.perf_counter()
    counts = sample()
    while time.perf_counter() - start < seconds:
        batches, counts = batches + 1, sample()
    counts[-1].item()
    return (time.perf_counter() - start) / batches


def time_cupy(scene: Scene, seconds: float) -> float:
    import cupy
    from cupyx.scipy import ndimage

    image, best = draw(scene), math.inf
    for batch in {max(1, pixels // image.size) for pixels in PEER_BATCH_PIXELS}:
        sample = batch_sampler(cupy, ndimage, image, batch, fuse=cupy.fuse, **scene_settings(scene))
        best = min(best, time_batches(sample, seconds / len(PEER_BATCH_PIXELS)) / batch)
        del sample
        cupy.get_default_memory_pool().free_all_blocks()
    return best


def time_numpy(scene: Scene, seconds: float) -> float:
    from scipy import ndimage

    sample = batch_sampler(np, ndimage, draw(scene), 1, **scene_settings(scene))
    return time_batches(sample, seconds)


def race(
    scenes: Mapping[str, Scene],
    seconds: float,
    peer: str,
    time_peer: Callable[[Scene, float], float],
) -> None:
    print("\nGigapixels a second, and how many times faster the GPU is.\n")
    print(f"| Scene | Pixels | GPU | One core | {peer} | x one core | x {peer} |")
    print("|---" * 7 + "|")
    for name, scene in scenes.items():
        theirs = time_peer(scene, seconds)
        gpu, core = time_ours(scene, "cuda", seconds), time_ours(scene, "cpu", seconds)
        rates = [scene.height * scene.width / each / 1e9 for each in (gpu, core, theirs)]
        figures = " | ".join(f"{figure:.3g}" for figure in (*rates, core / gpu, theirs / gpu))
        print(f"| {name} | {scene.height} x {scene.width} | {figures} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seconds", type=float, default=10, help="least length of a timed run")
    parser.add_argument("--tiny", action="store_true", help="rehearse at a tiny size")
    arguments = parser.parse_args()
    try:
        print(f"GPU: {identify_gpu()}")
        if arguments.tiny:
            check_agreement(TINY_SCENES, samples=2)
            race(TINY_SCENES, 0, "NumPy", time_numpy)
        else:
            check_agreement(SCENES, CHECKED_SAMPLES)
            race(SCENES, arguments.seconds, "CuPy", time_cupy)
    except UcannyError as error:
        sys.exit(str(error))
    except ModuleNotFoundError as error:
        sys.exit(f"{error}. For CuPy, pip install cupy-cuda13x, or cupy-cuda12x for CUDA 12.")


if __name__ == "__main__":
    main()
