import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from slurm_scenario import CLUSTER, Scenario, write_study

import ucanny_hpc

PROGRAMS = ("slurmctld", "slurmd", "sbatch", "munged", "ip", "nsenter", "unshare")


def _obstacle():
    path = f"{os.environ['PATH']}:/usr/sbin"
    if missing := [name for name in PROGRAMS if not shutil.which(name, path=path)]:
        return f"{', '.join(missing)} not installed"
    if os.getuid() or subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode:
        return "it needs root, to make a network namespace"
    return None


@pytest.fixture(scope="session")
def cluster():
    if obstacle := _obstacle():
        stop = pytest.fail if os.environ.get("UCANNY_REQUIRE_SLURM") == "1" else pytest.skip
        stop(f"no SLURM test cluster: {obstacle} (see slurm/test-cluster/cluster.sh)")
    # Not under tmp_path: munged wants a short path that all may enter.
    with tempfile.TemporaryDirectory(dir="/tmp", prefix="slurm-") as folder:
        try:
            subprocess.run([CLUSTER, "start", folder], check=True)
            yield Path(folder)
        finally:
            subprocess.run([CLUSTER, "stop", folder], check=True)


@pytest.fixture(scope="session")
def local_result(cluster, tmp_path_factory):
    """The study as run on this machine, which also compiles the kernels for every job."""
    folder = tmp_path_factory.mktemp("local")
    write_study(folder)
    ucanny_hpc.run(folder / "study.toml", folder / "out.zarr", quiet=True)
    return folder / "out.zarr"


@pytest.fixture
def scenario(cluster, local_result, tmp_path):
    # Every test also shows that a shell, sbatch and Dask leave such a name as it is.
    scenario = Scenario(cluster, tmp_path / """it's "$(touch oops)" $HOME %j {é}""")
    yield scenario
    scenario.close()


@pytest.fixture(scope="session")
def expiring(cluster, local_result, tmp_path_factory):
    """Runs that reach a wall time, which SLURM makes at least a minute."""
    worker, driver, surprised = scenarios = [
        Scenario(cluster, tmp_path_factory.mktemp("expiring")) for _ in range(3)
    ]
    worker.profile("stall", walltime="00:01:00")
    worker.run = worker.ucanny("run")
    driver.profile("stall", driver={"walltime": "00:01:00"})
    surprised.profile("stall")
    for scenario in (driver, surprised):
        scenario.finish(scenario.ucanny("submit"))
    surprised.stalled()
    (job,) = surprised.jobs("driver", "RUNNING")
    surprised.call("scontrol", "update", f"JobId={job}", "TimeLimit=1")
    yield {"worker": worker, "driver": driver, "surprised driver": surprised}
    for scenario in scenarios:
        scenario.close()
