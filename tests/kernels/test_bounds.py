"""Kernels check no index. Here each array touches a forbidden page, so that a stray one crashes."""

import ctypes
import mmap
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scenes import plain_study, random_scene

from ucanny_hpc.compiled.jit import ScratchFull
from ucanny_hpc.edges.grid import make_grid, plane_size
from ucanny_hpc.errors import InputError
from ucanny_hpc.trials.inputs import draw_inputs
from ucanny_hpc.trials.runner import GROUPS


def fenced(array, at_end, slack):
    """Return a copy with `slack` zeros on either side, and then no memory on one side."""
    size, page = array.nbytes + 2 * slack * array.itemsize, mmap.PAGESIZE
    room = -(-size // page) * page
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    for offset in (0, page + room):
        assert not ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + offset), page, 0)
    start = page + (room - size) * at_end + slack * array.itemsize
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def fence_all(tree, grid, at_end, copies):
    if isinstance(tree, tuple):
        return getattr(tree, "_make", tuple)(fence_all(part, grid, at_end, copies) for part in tree)
    if not isinstance(tree, np.ndarray):
        return tree
    is_bit_plane = tree.dtype == np.int64 and tree.shape == (plane_size(grid) // 64,)
    if id(tree) not in copies:
        copies[id(tree)] = fenced(tree, at_end, (grid.stride // 64 + 1) * is_bit_plane)
    return copies[id(tree)]


def run_fenced(seed):
    rng = np.random.default_rng(seed)
    size = tuple(rng.choice([3, 17, 58, 64, 97, 122, 200, 250], 2).tolist())
    image, colour = random_scene(seed, size), seed % 9 == 8
    study, trials = plain_study(
        np.dstack([image, image[::-1], image / 2]) if colour else image,
        objects=("edges", "edges", "edges-once")[seed % 3],
        colour="lab" if colour else "grey",
        noise=rng.choice([0.3, 5, 40]),
        noise_correlation=rng.choice([0, 0, 0.7, 3]),
        sigma=rng.choice(["0.5", "1:2", "1", "9"]).item(),
        low=rng.choice([0, 0.05, 0.3]),
        filter=rng.choice(["gaussian-sobel", "gaussian-sobel", "adate"]).item(),
        suppression=rng.choice(["sector", "interpolated"]).item(),
        closing=int(rng.choice([0, 1, 1, 7])),
        bridge=int(rng.choice([0, 10, 10, 60])),
        min_area=rng.choice([0, 20]),
        texture=0.9,
        batch_size=int(rng.choice([1, 3, 100])),
        mask=rng.random(size) > 0.01 if seed % 4 == 1 else None,
    )
    method, samples = trials._method, np.arange(97, 103)
    draws, results = method.lay_out(draw_inputs(study, dict.fromkeys(GROUPS, samples)))
    # Scratch space that is only just enough is the likeliest to be overrun.
    capacity = 2200
    while True:
        arguments = (
            method.detector(),
            method.plan,
            draws,
            *method.make_scratch(capacity)[1:],
            results,
        )
        try:
            for at_end in (False, True):
                copies = fence_all(arguments, method.pipeline.grid, at_end, {})
                type(method).run(*copies, 0, len(samples))
            break
        except ScratchFull:
            capacity = int(capacity * rng.uniform(1, 1.3))
    np.testing.assert_array_equal(copies[-1].status, trials.run(97, 103)["status"])


def test_no_kernel_reads_or_writes_outside_its_arrays():
    command = [sys.executable, __file__, "60"]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent.parent)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"seed {done.stdout.split()[-1:]}: {done.stderr}"


@pytest.mark.parametrize("shape", [(34_000_000, 3), (3, 300_000_000)])
def test_an_image_whose_pixels_cannot_be_numbered_is_refused(shape):
    with pytest.raises(InputError, match="too long for its width"):
        make_grid(*shape, closing=1)
    assert plane_size(make_grid(31_622, 31_622, closing=16)) < 2**31


if __name__ == "__main__":
    for seed in range(int(sys.argv[1])):
        print(seed, flush=True)
        run_fenced(seed)
