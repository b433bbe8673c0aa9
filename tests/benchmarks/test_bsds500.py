"""The boundary benchmark, against SciPy, scikit-image and the data set's own sample."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import io, ndimage, optimize, spatial
from skimage import morphology

from benchmarks.bsds500 import scores, search
from benchmarks.bsds500.matching import UNPAIRED, match
from benchmarks.bsds500.thinning import thin
from ucanny_hpc.execution.local import local_backend

SAMPLE = Path(__file__).parents[3] / "shared" / "data" / "bsds500" / "bench-sample"


@pytest.mark.parametrize("density", [0.1, 0.5, 0.9])
def test_thinning_is_scikit_images(density):
    edges = np.random.default_rng(0).random((40, 50)) < density
    np.testing.assert_array_equal(thin(edges), morphology.thin(edges))


@pytest.mark.parametrize("densities", [(0, 0.1), (0.1, 0), (0.03, 0.2), (0.1, 0.1), (0.3, 0.05)])
def test_matching_is_as_large_and_as_short_as_scipys(densities):
    rng, reach = np.random.default_rng(0), 3.3
    edges, annotation = (rng.random((40, 50)) < density for density in densities)
    ((pixels, partners),) = match(edges, [annotation], reach)
    assert sorted(pixels) == list(range(annotation.sum()))
    distances = spatial.distance.cdist(np.argwhere(annotation), np.argwhere(edges))
    costs = np.where(distances <= reach, distances / reach, UNPAIRED)
    best = costs[optimize.linear_sum_assignment(costs)]
    ours = costs[pixels[partners >= 0], partners[partners >= 0]]
    assert len(ours) == len(set(partners) - {-1}) == np.count_nonzero(best < UNPAIRED)
    assert ours.sum() == pytest.approx(best[best < UNPAIRED].sum())


@pytest.mark.skipif(not SAMPLE.exists(), reason="needs the benchmark's sample")
def test_the_benchmarks_own_sample():
    counts = []
    for picture in sorted((SAMPLE / "png").glob("*.png")):
        annotations = scores.read_annotations(SAMPLE / "groundTruth" / f"{picture.stem}.mat")
        with Image.open(picture) as file:
            strength = np.asarray(file) / 255
        counts.append([scores.count(strength >= step / 6, annotations) for step in range(1, 6)])
    expected = np.loadtxt(SAMPLE / "test_2" / "eval_bdry.txt")
    assert scores.ods(np.array(counts)) == pytest.approx(expected[3], abs=0.002)
    assert scores.ois(np.array(counts)) == pytest.approx(expected[6], abs=0.002)


def test_a_search_over_dask_finds_the_best_settings_and_keeps_its_counts(tmp_path, monkeypatch):
    """Each image has a strong square and a faint one, which only the first's annotator drew."""
    squares = np.zeros((2, 200, 300), bool)
    squares[0, 50:150, 30:130] = squares[1, 50:150, 170:270] = True
    picture = Image.fromarray(np.uint8(200 * squares[0] + 60 * squares[1]))
    for folder in "images", "groundTruth":
        (tmp_path / folder / "val").mkdir(parents=True)
    for name, drawn in ("both", squares.any(axis=0)), ("one", squares[0]):
        picture.save(tmp_path / "images" / "val" / f"{name}.jpg")
        annotators = np.empty((1, 1), object)
        annotators[0, 0] = {"Boundaries": np.uint8(drawn & ~ndimage.binary_erosion(drawn))}
        io.savemat(tmp_path / "groundTruth" / "val" / f"{name}.mat", {"groundTruth": annotators})
    points = search.grid({}, [1], [0.2, 0.6], [0.5])

    with local_backend(2) as backend:
        val = search.Split(tmp_path, "val", backend.client, tmp_path / "counts")
        counts = val.counts(points)
        monkeypatch.delattr(search, "count_image")
        np.testing.assert_array_equal(val.counts(points), counts)
    assert scores.best_setting(counts) == 0
    assert scores.ods(counts) == pytest.approx(6 / 7, abs=0.01)
    assert scores.ois(counts) == pytest.approx(1, abs=0.01)
