"""The driver's and scheduler's processor time per task, with workers in SLURM jobs over TLS.

    python benchmarks/scheduler.py site.yaml

Run it on a login node, in a folder that the compute nodes see. Two runs differ only in their
number of one-sample tasks, so start-up cancels in the difference.
"""

import sys
import tempfile
import time

import numpy as np

from ucanny_hpc.api.running import choose_site
from ucanny_hpc.execution.executing import execute
from ucanny_hpc.settings.files import load

FEW, MANY, REPEATS = 200, 3200, 3


def processor_seconds(profile, tasks):
    y, x = np.mgrid[:48, :48]
    image = np.random.default_rng(0).normal(100 * (np.hypot(y - 24, x - 24) < 12), 4)
    plan = load(image, {"cluster": profile, "samples": tasks, "chunk_size": 1, "keep_labels": 0})
    with tempfile.TemporaryDirectory(dir=".") as folder:
        began = time.process_time()
        outcome = execute(plan, f"{folder}/out.zarr", choose_site(plan), quiet=True)
        assert outcome.tasks == tasks
        return time.process_time() - began


if __name__ == "__main__":
    (profile,) = sys.argv[1:]
    processor_seconds(profile, FEW)  # imports and compiles
    for _ in range(REPEATS):
        extra = processor_seconds(profile, MANY) - processor_seconds(profile, FEW)
        print(f"{1000 * extra / (MANY - FEW):.2f} ms a task")
