import numba
import numpy as np
import pytest
from scenes import plain_study
from scipy import ndimage, special, stats

from ucanny_hpc.compiled.lanes import LANES
from ucanny_hpc.compiled.memory import load, store
from ucanny_hpc.sampling.generator import derive_key, threefry
from ucanny_hpc.sampling.hypercube import make_design, uniforms
from ucanny_hpc.settings.inputs import study_design


@numba.njit
def encrypt(key, words):
    first, second = threefry(key, load(words[0], 0), load(words[1], 0))
    store(words[0], 0, first)
    store(words[1], 0, second)


# Random123's known answers for threefry2x32 with 13 rounds.
@pytest.mark.parametrize(
    ("counter", "key", "answer"),
    [
        ((0, 0), (0, 0), (0x9D1C5EC6, 0x8BD50731)),
        ((2**32 - 1,) * 2, (2**32 - 1,) * 2, (0xFD36D048, 0x2D17272C)),
        ((0x243F6A88, 0x85A308D3), (0x13198A2E, 0x03707344), (0xBA3E4725, 0xF27D669E)),
    ],
)
def test_threefry_gives_the_known_answers(counter, key, answer):
    words = np.array([[word] * LANES for word in counter], np.uint32)
    encrypt(key, words)
    assert (answer == words.T).all()


def draws(size, inputs, samples, seed=0):
    design = make_design(derive_key(seed), size)
    return uniforms(design, np.arange(inputs), np.asarray(samples)[:, np.newaxis])


def noise_of(trials, study, samples):
    return np.stack([trials.stages(sample).image - study.image for sample in samples])


@pytest.mark.parametrize("size", [1, 2, 3, 7, 64, 100, 127, 129, 1000, 70001])
def test_each_input_uses_each_stratum_once_in_a_batch(size):
    strata = (draws(size, 20, range(3 * size, 4 * size)) * size).astype(int)
    assert (np.arange(size) == np.sort(strata, axis=0).T).all()


def test_each_pixel_uses_each_stratum_once_in_a_batch():
    study, trials = plain_study(np.zeros((9, 37)), noise=2, batch_size=50)
    noise = noise_of(trials, study, range(50, 100)).reshape(50, -1) / 2
    expected = uniforms(
        study_design(study.settings, study.image_hash, "pixels"),
        np.arange(9 * 37),
        np.arange(50, 100)[:, np.newaxis],
    )
    np.testing.assert_allclose(noise, special.ndtri(expected), atol=1e-4)
    middles = np.sort(special.ndtr(noise), axis=0).T * 50 - np.arange(50) - 0.5
    assert np.abs(middles).max() < 0.501


@pytest.mark.parametrize("size", [10, 100, 127, 1000])
def test_inputs_are_as_uncorrelated_as_under_true_shuffles(size):
    matrix = np.corrcoef(draws(size, 500, range(size)).T)
    scaled = matrix[np.triu_indices(500, 1)] * np.sqrt(size - 1)
    assert abs(scaled.mean()) < 0.01
    assert scaled.var() == pytest.approx(1, abs=0.03)
    assert np.mean(scaled**4) < 3.2  # a shift or an affine map has heavy tails here
    assert np.abs(scaled).max() < 5.2


@pytest.mark.parametrize("sampler", ["lhs", "random"])
def test_pixels_are_normal_and_uncorrelated_in_space_and_between_samples(sampler):
    study, trials = plain_study(np.zeros((400, 500)), noise=1, sampler=sampler)
    first, second, next_batch = noise_of(trials, study, (0, 1, 100))
    assert stats.kstest(first.ravel(), "norm").pvalue > 0.001
    assert 3.9 < np.abs(first).max() < 5.7
    others = [np.roll(first, lag, (0, 1)) for lag in ((0, 1), (1, 0), (1, 1), (0, 32), (4, 0))]
    for other in (*others, next_batch):
        assert abs(np.mean(first * other)) < 4 / np.sqrt(first.size)
    assert abs(np.mean(first * second)) < 0.07  # samples of one hypercube avoid each other a little


@pytest.mark.parametrize(
    "model",
    [
        lambda u: special.ndtri(u).sum(axis=-1),
        lambda u: np.prod(1 + 2 * (u - 0.5), axis=-1),
        lambda u: (u[..., 0] + u[..., 1] > 1.2) + u[..., 2] * u[..., 3],
    ],
)
def test_the_mean_varies_no_more_than_with_scipys_hypercube(model):
    batches = 3000
    ours = draws(100, 4, range(100 * batches)).reshape(batches, 100, 4)
    engine = stats.qmc.LatinHypercube(4, rng=0)
    theirs = np.stack([engine.random(100) for _ in range(batches)])
    ratio = model(ours).mean(axis=1).var() / model(theirs).mean(axis=1).var()
    assert ratio < 1 + 3 * np.sqrt(4 / batches)


def test_seed_sampler_and_image_each_give_other_noise():
    def noise(level=0.0, **settings):
        study, trials = plain_study(np.full((60, 60), level), noise=1, **settings)
        return noise_of(trials, study, [0]).ravel()

    variants = [noise(), noise(seed=1), noise(sampler="random"), noise(level=1.0)]
    assert np.abs(np.corrcoef(variants) - np.eye(4)).max() < 0.07
    np.testing.assert_array_equal(noise(sigma=3), variants[0])


@pytest.mark.parametrize("correlation", [0.7, 2.0])
def test_correlated_noise_has_its_sd_and_correlation_up_to_the_frame(correlation):
    study, trials = plain_study(np.zeros((45, 70)), noise=3, noise_correlation=correlation)
    noise = noise_of(trials, study, range(100))
    for part in noise, noise[:, 0], noise[:, -1], noise[:, :, 0], noise[:, :, -1]:
        assert part.std() == pytest.approx(3, rel=0.06)
    kernel = ndimage.gaussian_filter1d(np.eye(41)[20], correlation)
    expected = kernel[1:] @ kernel[:-1] / (kernel @ kernel)
    for a, b in (noise[:, 1:], noise[:, :-1]), (noise[:, :, 1:], noise[:, :, :-1]):
        assert np.corrcoef(a.ravel(), b.ravel())[0, 1] == pytest.approx(expected, abs=0.01)


def test_poisson_noise_and_maps_give_each_pixel_its_sd():
    image = np.tile(np.linspace(0, 400, 40), (6, 1))
    deviation = np.sqrt(2 * image + 9)
    for noise in ("poisson(2, 3)", deviation):
        study, trials = plain_study(image, noise=noise)
        np.testing.assert_allclose(noise_of(trials, study, range(100)).std(0), deviation, rtol=0.1)


def test_rebinning_averages_the_noise():
    study, trials = plain_study(np.zeros((200, 200)), noise=6, rebin=3)
    assert noise_of(trials, study, [0]).std() == pytest.approx(2, rel=0.05)


def test_quantise_rounds_and_clips_to_the_type():
    image = np.tile(np.array([0, 100, 255], np.uint8), (20, 10))
    exact = plain_study(image, noise=5)[1].stages(0).image
    rounded = plain_study(image, noise=5, quantise=True)[1].stages(0).image
    np.testing.assert_array_equal(rounded, np.clip(np.round(exact), 0, 255))


def test_scalars_are_stratified_and_thresholds_ordered():
    _, trials = plain_study(np.zeros((8, 8)), sigma="1:2", low="0:1", high="0:1")
    result = trials.run(100, 200)
    np.testing.assert_array_equal(np.sort((result["sigma"] - 1) * 100).astype(int), np.arange(100))
    assert (result["low"] <= result["high"]).all()
    both = np.concatenate([result["low"], result["high"]])
    assert (np.bincount((both * 100).astype(int)) == 2).all()


@pytest.mark.parametrize("size", [1, 2, 7, 100, 2**15, 2**15 + 1])
def test_strata_drawn_ahead_are_those_of_samples_drawn_alone(size):
    y, x = np.mgrid[-20:21, -25:26]
    _, trials = plain_study(100 * (np.hypot(y, x) < 12), noise=8, batch_size=size)
    samples = range(max(size - 40, 0), size + 45)
    together = trials.run(samples.start, samples.stop)["area"]
    alone = [trials.run(sample, sample + 1)["area"][0] for sample in reversed(samples)]
    assert len(np.unique(together)) == len(samples)
    np.testing.assert_array_equal(together, alone[::-1])
