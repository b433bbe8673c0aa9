import numpy as np
import pytest

from ucanny_hpc import cli

GROUP_OF_FIXTURE = {"cluster": "slurm", "shared_cluster": "slurm", "browser": "slow"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        for fixture in GROUP_OF_FIXTURE.keys() & item.fixturenames:
            item.add_marker(GROUP_OF_FIXTURE[fixture])


@pytest.fixture
def discs():
    """A 40 x 64 image of two bright discs, of radius 9 and 12."""
    y, x = np.mgrid[:40, :64]
    inside = (np.hypot(y - 19, x - 15) < 9) | (np.hypot(y - 20, x - 44) < 12)
    return np.where(inside, 200, 30).astype(np.uint8)


@pytest.fixture
def ucanny(capsys):
    """Run a command in this process, and return its exit status, output and error output."""

    def call(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            cli.main([str(argument) for argument in arguments])
        return (stop.value.code, *capsys.readouterr())

    return call
