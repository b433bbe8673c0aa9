"""The compile cache and the processor never change a result."""

import ast
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ucanny_hpc

DRAW = """
import numpy as np
from ucanny_hpc.sampling.hypercube import make_design, uniforms
print(uniforms(make_design((1, 2), 100), 0, np.arange(3)))
"""
SAMPLES = """
import hashlib
import numpy as np
from scenes import plain_study
y, x = np.mgrid[:70, :90]
image = 100 * ((y - 33) ** 2 + (x % 36 - 24) ** 2 < 150) + (37 * y + 11 * x * y) % 7
_, trials = plain_study(image, noise=9, noise_correlation=0.7, sigma="1:2", low="0.1:0.2", bridge=6)
result = trials.run(0, 200)
assert (result["status"] == 1).any()
print(hashlib.sha256(b"".join(values.tobytes() for values in result.values())).hexdigest())
"""


def run(script, **environment):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent.parent)} | environment
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout, "Compiling" in done.stderr


def test_a_damaged_or_unwritable_cache_does_no_harm(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    answer, compiled = run(DRAW, **cache)
    assert compiled
    (entry,) = tmp_path.iterdir()
    damaged = bytearray(entry.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    entry.write_bytes(damaged)
    assert run(DRAW, **cache) == (answer, True)
    assert run(DRAW, **cache) == (answer, False)
    assert run(DRAW, NUMBA_CACHE_DIR=str(entry / "not a folder")) == (answer, True)


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="compiles for another x86 processor")
def test_a_node_with_only_avx2_gives_the_same_bits():
    older = {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "",
        "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    }
    assert run(SAMPLES, **older)[0] == run(SAMPLES)[0]


def test_no_kernel_has_a_starred_tuple():
    """Python 3.15 builds one as a list, and a kernel cannot allocate."""
    for file in Path(ucanny_hpc.__file__).parent.rglob("*.py"):
        for function in ast.walk(ast.parse(file.read_bytes())):
            decorators = set(map(ast.unparse, getattr(function, "decorator_list", [])))
            for node in ast.walk(function) if decorators & {"entry", "kernel", "inline"} else []:
                if isinstance(node, ast.Tuple) and isinstance(node.ctx, ast.Load):
                    assert ast.Starred not in map(type, node.elts), f"{file}:{node.lineno}"


def test_a_change_to_anything_that_a_kernel_imports_changes_its_digest(tmp_path):
    script = "from ucanny_hpc.compiled.cache import source_digest as digest\n"
    script += "print(digest('ucanny_hpc.trials.gpu.samples'))"
    package = shutil.copytree(Path(ucanny_hpc.__file__).parent, tmp_path / "ucanny_hpc")
    digests = []
    for name in ("cli/run.py", "trials/gpu/noise.py", "settings/limits.py", "edges/filters.py"):
        with (package / name).open("a") as file:
            file.write("# changed\n")
        digests.append(run(script, PYTHONPATH=str(tmp_path), PYTHONSAFEPATH="1")[0])
    assert digests[0] == run(script)[0]
    assert len(set(digests)) == len(digests)
