import matplotlib
import numpy as np
import pytest
from drawn_runs import MATCHED, MERGED, OPEN, normal_areas, write_run, write_sweep

matplotlib.use("agg")


@pytest.fixture(scope="session")
def varied(tmp_path_factory):
    """Twelve layers. Layer 2 sometimes merges, 3 is cut, 4 is never found and 12 lies in 1."""
    status = np.full((1000, 12), MATCHED)
    status[::5, 1], status[:, 3] = MERGED, OPEN
    means = [900, 85, 50, 50, 1200, 9.5, 300, 410, 77, 640, 150, 20]
    area = normal_areas(means, np.sqrt(means) / 10)
    folder = tmp_path_factory.mktemp("varied") / "run.zarr"
    return write_run(folder, area, status=status, cut=[3], nested=True)


@pytest.fixture(scope="session")
def sweep(tmp_path_factory):
    cases = {
        f"{sigma}_{sampler}": (
            {"sigma": sigma, "sampler": sampler},
            normal_areas([100 * sigma + extra, 50], [1, 1], 200),
        )
        for sigma in (2, 1)
        for sampler, extra in (("lhs", 0), ("random", 10))
    }
    return write_sweep(tmp_path_factory.mktemp("sweep") / "sweep.zarr", cases)
