import pytest
from slurm_scenario import Scenario, started_cluster, write_study

import ucanny_hpc


@pytest.fixture(scope="session")
def shared_cluster():
    with started_cluster() as folder:
        yield folder


@pytest.fixture
def cluster(shared_cluster):
    """A module whose tests change the cluster has its own."""
    return shared_cluster


@pytest.fixture(scope="session")
def local_result(tmp_path_factory):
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
def expiring(shared_cluster, local_result, tmp_path_factory):
    """Runs that reach a wall time, which SLURM makes at least a minute."""
    worker, driver, surprised = scenarios = [
        Scenario(shared_cluster, tmp_path_factory.mktemp("expiring")) for _ in range(3)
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
