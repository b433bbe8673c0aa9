import numpy as np
import pytest
from scipy import stats
from scipy.stats import qmc

from ucanny_hpc.sampling.generator import derive_key
from ucanny_hpc.sampling.hypercube import make_design, uniforms
from ucanny_hpc.sampling.sobol import sobol_cells, sobol_uniforms
from ucanny_hpc.settings.inputs import GROUPS, draw_scalars
from ucanny_hpc.settings.settings import Settings


def points(size, batches, dimensions=5, draw=sobol_uniforms):
    design, samples = make_design(derive_key("test"), size), np.arange(size * batches)
    return np.array([draw(design, k, samples).reshape(batches, size) for k in range(dimensions)])


def test_unscrambled_points_are_scipys():
    order = np.arange(2**14)
    gray = order ^ (order >> 1)  # the order in which SciPy gives them
    ours = np.transpose([sobol_cells(dimension, gray, 14) for dimension in range(8)])
    assert np.array_equal(ours / 2**14, qmc.Sobol(8, scramble=False).random_base2(14))


@pytest.mark.parametrize("rows", [1, 2, 8, 16, 128])
def test_every_scrambled_batch_is_a_net(rows):
    y, x = points(128, 20, 2)
    boxes = (y * rows).astype(int) * (128 // rows) + (x * (128 // rows)).astype(int)
    assert (np.sort(boxes) == np.arange(128)).all()


@pytest.mark.parametrize("size", [1, 3, 100])
def test_each_point_is_uniform_and_unrelated_to_other_inputs_and_batches(size):
    design, samples = make_design(derive_key("test"), size), size * np.arange(1, 100_001) - 1
    last = np.array([sobol_uniforms(design, dimension, samples) for dimension in range(5)])
    assert last.min() > 0
    assert last.max() < 1
    assert min(stats.kstest(values, "uniform").pvalue for values in last) > 1e-5
    correlations = np.corrcoef([*last[:, 1:], *last[:, :-1]]) - np.eye(10)
    assert np.abs(correlations).max() < 5 / np.sqrt(samples.size)


def test_an_interaction_is_integrated_better_than_by_a_hypercube():
    def error(draw):
        a, b, c = points(128, 200, 3, draw) - 0.5
        return np.sqrt(np.mean((a * b + b * c).mean(axis=1) ** 2))

    assert error(sobol_uniforms) < error(uniforms) / 5


def test_a_draw_depends_on_its_number_alone():
    design = make_design(derive_key("test"), 100)
    samples = np.array([3_999_999_999, 5, 1234, 99, 100])
    alone = [sobol_uniforms(design, 2, np.array([sample]))[0] for sample in samples]
    assert sobol_uniforms(design, 2, samples).tolist() == alone


def test_the_setting_stratifies_blur_and_threshold_jointly():
    settings = Settings(sampler="sobol", batch_size=64, sigma="1:2", low="0:0.5", high=0.9)
    scalars = draw_scalars(settings, "hash", dict.fromkeys(GROUPS, np.arange(64, 128)))
    counts = np.histogram2d(scalars.sigma, scalars.low, 8, [(1, 2), (0, 0.5)])[0]
    assert (counts == 1).all()
