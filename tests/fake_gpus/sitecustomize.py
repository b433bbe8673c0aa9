"""On PYTHONPATH, gives every process fake GPUs. Each use leaves a file in FAKE_GPU_USES.

No slice is computed until FAKE_GPU_WORKERS workers have each begun one.
"""

import os
import sys
import time
from pathlib import Path

import numba
from fake_cuda import EXTRA, FakeCuda

from ucanny_hpc.execution import tasks


def _record(gpu, start, stop):
    folder = Path(os.environ["FAKE_GPU_USES"])
    (folder / f"{os.environ['SLURMD_NODENAME']} {gpu} {os.getpid()}").touch()
    while len(list(folder.iterdir())) < int(os.environ["FAKE_GPU_WORKERS"]):
        time.sleep(0.1)


sys.modules["numba_cuda"] = EXTRA
numba.cuda = sys.modules["numba.cuda"] = FakeCuda(_record)
tasks.make_trials = numba.cuda.make_trials
