"""A user's folder on the test cluster: a study, a profile and the commands run on them."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
import tifffile
import xarray as xr
import yaml

import ucanny_hpc
from ucanny_hpc.slurm.ledger import Ledger
from ucanny_hpc.store.folder import state_folder

SLURM = Path(__file__).parent.parent / "slurm"
CLUSTER = SLURM / "test-cluster" / "cluster.sh"
BIN = Path(sys.executable).parent
PROGRAMS = ("slurmctld", "slurmd", "sbatch", "munged", "ip", "nsenter", "unshare")
SITE_PROGRAMS = ("slurmdbd", "mariadbd", "my_print_defaults")
PATIENCE = 180
REPORT_WITHIN = 60
STUDY = 'image = "discs-0.tif"\nsamples = 400\nchunk_size = 50\nnoise = 4\nsigma = "1.5:2"\n'


def write_study(folder):
    y, x = np.mgrid[:64, :80]
    for seed in range(3):
        discs = (np.hypot(y - 22, x - 20) < 10 + seed) | (np.hypot(y - 38, x - 54) < 15)
        image = np.random.default_rng(seed).normal(60 + 100 * discs, 4)
        tifffile.imwrite(folder / f"discs-{seed}.tif", image.astype("uint8"))
    (folder / "study.toml").write_text(STUDY)


def assert_same_bits(store, expected):
    ours, theirs = (
        xr.open_datatree(path, engine="zarr", chunks=None, mask_and_scale=False)
        for path in (store, expected)
    )
    assert sorted(ours.groups) == sorted(theirs.groups)
    for case in theirs.leaves:
        assert case["done"].all() and (case["status"] == 1).any()
        assert set(ours[case.path].variables) == set(case.variables)
        for name, variable in case.variables.items():
            assert ours[case.path][name].values.tobytes() == variable.values.tobytes(), name


def eventually(condition, within=PATIENCE):
    deadline = time.monotonic() + within
    while not (result := condition()):
        assert time.monotonic() < deadline, f"not so within {within} s"
        time.sleep(0.3)
    return result


@contextlib.contextmanager
def started_cluster(*options):
    programs = PROGRAMS + SITE_PROGRAMS * ("--site" in options)
    if obstacle := _obstacle(programs):
        stop = pytest.fail if os.environ.get("UCANNY_REQUIRE_SLURM") == "1" else pytest.skip
        stop(f"no SLURM test cluster: {obstacle} (see slurm/test-cluster/cluster.sh)")
    # Not under tmp_path: munged wants a short path that all may enter.
    with tempfile.TemporaryDirectory(dir="/tmp", prefix="slurm-") as folder:
        try:
            subprocess.run([CLUSTER, "start", folder, *options], check=True)
            yield Path(folder)
        finally:
            subprocess.run([CLUSTER, "stop", folder], check=True)


def _obstacle(programs):
    path = f"{os.environ['PATH']}:/usr/sbin"
    if missing := [name for name in programs if not shutil.which(name, path=path)]:
        return f"{', '.join(missing)} not installed"
    if os.getuid() or subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode:
        return "it needs root, to make a network namespace"
    return None


class Scenario:
    def __init__(self, cluster, folder):
        self.cluster, self.folder = cluster, folder
        self.store, self.keys = folder / "out.zarr", folder / "keys"
        self.ledger = Ledger(state_folder(self.store))
        self.processes, self.variables = [], {}
        self.keys.mkdir(parents=True)
        write_study(folder)
        self.profile()

    def profile(self, fault=None, prologue=(), **keys):
        values = yaml.safe_load((SLURM / "test-cluster" / "site.yaml").read_text())
        values |= {"jobs": 1, "shared_temp_directory": "keys", "job_script_prologue": [*prologue]}
        if fault:
            marker = shlex.quote(str(self.folder / "stalled"))
            values["job_script_prologue"].append(f"export FAULT={fault} FAULT_FILE={marker}")
            values["worker_extra_args"] = [
                "--preload",
                str(Path(__file__).with_name("slurm_faults.py")),
            ]
        (self.folder / "site.yaml").write_text(yaml.safe_dump(values | keys))

    def start(self, *command):
        """Start a command on the login node. Its output goes to the file `process.log`."""
        log = self.folder / f"command-{len(self.processes)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [CLUSTER, "run", self.cluster, *map(str, command)],
                cwd=self.folder,
                stdout=output,
                stderr=output,
                env=os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"} | self.variables,
            )
        process.log = log
        self.processes.append(process)
        return process

    def finish(self, process, exit_status=0, within=PATIENCE):
        process.wait(within)
        output = process.log.read_text()
        assert process.returncode == exit_status, output
        return output

    def call(self, *command, **expected):
        return self.finish(self.start(*command), **expected)

    def ucanny(self, command, *flags):
        options = ["-o", self.store, "--cluster", "site.yaml", *flags]
        return self.start("ucanny", command, "study.toml", *options)

    def failure(self, command, exit_status, *flags):
        """Run a command that must soon fail in good order, and return what it says."""
        message = self.finish(self.ucanny(command, *flags), exit_status, within=REPORT_WITHIN)
        assert "Traceback" not in message
        self.assert_nothing_left()
        return message

    def status(self):
        return self.call("ucanny", "status", self.store)

    def jobs(self, role=None, states=None):
        """The ids of this store's jobs; by default, those still in the queue."""
        roles = [role] if role else ["driver", "worker"]
        names = ",".join(f"{self.ledger.name}-{role}" for role in roles)
        chosen = [f"--states={states}"] if states else []
        return self.call("squeue", "-h", "-o%i", "--sort=i", f"--name={names}", *chosen).split()

    def stalled(self):
        """Wait until a worker has stalled halfway, and return its job and its process id."""
        eventually((self.folder / "stalled").is_symlink)
        job, process = str((self.folder / "stalled").readlink()).split()
        eventually(lambda: ucanny_hpc.status(self.store).done)
        return job, int(process)

    def go_on(self):
        (self.folder / "go-on").touch()

    def batch_process(self, job):
        node = self.call("squeue", "-h", "-o%B", f"--jobs={job}").strip()
        rows = self.call("env", f"SLURMD_NODENAME={node}", "scontrol", "listpids", job)
        (process,) = [row.split()[0] for row in rows.splitlines() if row.split()[3] == "0"]
        return int(process)

    def kill_batch_process(self, job):
        os.kill(self.batch_process(job), signal.SIGKILL)

    def wait_for_queue(self, within=PATIENCE):
        eventually(lambda: not self.jobs(), within)

    def assert_nothing_left(self):
        assert self.jobs() == []
        assert list(self.keys.iterdir()) == []

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
        while jobs := self.jobs(states="PENDING,RUNNING"):
            self.call("scancel", "--quiet", *jobs)
