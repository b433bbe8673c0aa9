"""A Dask preload that makes a worker stall or die halfway through a case.

FAULT is "stall" for the first process to get there, which names itself in FAULT_FILE, or "die".
A stall ends once there is a file `go-on` beside that one.
"""

import os
import signal
import time
from pathlib import Path

from ucanny_hpc.trials.runner import Trials

HALFWAY = 200


def dask_setup(worker):
    run = Trials.run

    def faulty_run(self, start, stop, **options):
        if start >= HALFWAY and os.environ["FAULT"] == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if start >= HALFWAY and _is_first():
            while not Path(os.environ["FAULT_FILE"]).with_name("go-on").exists():
                time.sleep(0.1)
        return run(self, start, stop, **options)

    Trials.run = faulty_run


def _is_first():
    try:
        Path(os.environ["FAULT_FILE"]).symlink_to(f"{os.environ['SLURM_JOB_ID']} {os.getpid()}")
    except FileExistsError:
        return False
    return True
