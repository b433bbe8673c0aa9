import numpy as np
import pytest


@pytest.fixture
def image(discs, tmp_path):
    np.save(tmp_path / "discs.npy", discs)
    return tmp_path / "discs.npy"
