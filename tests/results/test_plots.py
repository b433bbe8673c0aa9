import io

import numpy as np
import pytest
from drawn_runs import normal_areas, write_run, write_sweep
from matplotlib import pyplot
from scipy import ndimage

import ucanny_hpc
from ucanny_hpc.errors import InputError
from ucanny_hpc.images import phantoms
from ucanny_hpc.results import correlation, shapes
from ucanny_hpc.results.histograms import bin_edges

CENTRES = [(24, 28), (30, 66)]


@pytest.fixture(autouse=True)
def draw_and_close_figures():
    yield
    for number in pyplot.get_fignums():
        pyplot.figure(number).savefig(io.BytesIO(), dpi=30)
    pyplot.close("all")


@pytest.fixture(scope="module")
def rebinned(tmp_path_factory):
    """A real run, cropped and rebinned so that its pixels are not the original ones."""
    image = 100 * phantoms.render((56, 96), [phantoms.smooth_shape(at, 12) for at in CENTRES], 1)
    settings = {"sigma": 2.5, "low": 0.2, "high": 0.5, "noise": 8, "noise_correlation": 0}
    folder = tmp_path_factory.mktemp("discs") / "run.zarr"
    options = {"crop": "2:54,6:92", "rebin": 2, "samples": 40, "workers": 1, "quiet": True}
    return ucanny_hpc.run(image, folder, **settings, **options)


def bar_totals(ax):
    return {bars.get_label(): sum(bars.datavalues) for bars in ax.containers}


def test_distribution_marks_the_interval_and_shows_merged_samples_apart(varied):
    row = varied.ucanny.summary().sel(layer=2)
    ax = varied.ucanny.plot_distribution(2)
    assert list(ax.lines[0].get_xdata()) == [row.lower, row.upper]
    assert bar_totals(ax) == {"matched": 800}
    assert bar_totals(ax.child_axes[0]) == {"matched": 800, "merged": 200}
    assert bar_totals(varied.ucanny.plot_distribution(2, "region_area"))["merged"] == 200
    assert varied.ucanny.plot_distribution().get_title("left").startswith("Layer 5:")


@pytest.mark.parametrize(("layer", "reason"), [(3, "cuts it"), (4, "no finished"), (13, "1 to 12")])
def test_a_layer_with_nothing_to_plot_says_why(varied, layer, reason):
    with pytest.raises(InputError, match=reason):
        varied.ucanny.plot_distribution(layer)


def test_each_bin_of_a_count_holds_equally_many_possible_values():
    counts = np.arange(400, 1000, 4)
    in_bins = np.histogram(counts, bin_edges(counts, 4, 32))[0]
    assert in_bins.sum() == counts.size and len(set(in_bins[:-1])) == 1


def test_a_histogram_holds_its_farthest_sample(tmp_path):
    area = normal_areas([100], [1])
    area[0] = 160
    ax = write_run(tmp_path / "run.zarr", area).ucanny.plot_distribution()
    assert bar_totals(ax) == {"matched": 1000}
    assert ax.collections[0].get_offsets()[-1, 0] == pytest.approx(160, abs=1)


def test_a_thinned_picture_is_not_shifted(varied):
    for longest in (7, 20, 47):
        kept = shapes.thinned(varied, longest).x.values
        left, right, _, _ = shapes.extent(varied)
        middles = left + (np.arange(longest) + 0.5) * (right - left) / longest
        np.testing.assert_allclose(kept, middles, atol=0.5 + 1e-9)


def test_a_sweep_is_plotted_in_its_first_unit(tmp_path):
    cases = {"a": ({"seed": 1}, np.full((20, 1), 3.0)), "b": ({"seed": 2}, np.full((20, 1), 2e6))}
    tree = write_sweep(tmp_path / "sweep.zarr", cases, options={"b": {"unit": "nm"}})
    ax = tree.ucanny.plot_sweep(layer=1)
    assert list(ax.lines[0].get_ydata()) == pytest.approx([3, 2]) and "µm²" in ax.get_ylabel()


def test_outlines_lie_on_the_objects_in_original_pixels(rebinned):
    for outline, centre in zip(
        shapes.outlines(rebinned, rebinned.layer.values).values(), CENTRES, strict=True
    ):
        radii = np.hypot(*(outline.points - centre[::-1]).T)
        assert radii.mean() == pytest.approx(12, abs=1.5)  # a rebinned pixel is 2
        np.testing.assert_allclose(outline.points.mean(axis=0), centre[::-1], atol=0.7)
    assert rebinned.ucanny.plot_outlines().get_xlim() == (5.5, 91.5)


def test_outlines_number_only_the_selected_layers(varied):
    ax = varied.sel(layer=[3, 7]).ucanny.plot_outlines()
    assert [text.get_text() for text in ax.texts[:-1]] == ["3", "7"]


def test_pixel_probabilities_add_up_to_the_stored_counts(rebinned):
    inside = rebinned.ucanny.layer_probability(2)
    assert 4 * inside.sum().item() == pytest.approx(rebinned.pixel_area.sel(layer=2).mean().item())
    assert rebinned.ucanny.layer_probability().sum() > 1.8 * inside.sum()
    edges = rebinned.ucanny.plot_edge_probability().images[0].get_array()
    assert ndimage.label(edges > 0.2, np.ones((3, 3)))[1] == 2
    np.testing.assert_equal(
        rebinned.ucanny.plot_layer_probability(2).images[0].get_array().data, inside
    )
    with pytest.raises(InputError, match="need all samples"):
        rebinned.isel(sample=slice(5, None)).ucanny.edge_probability()


def test_pixel_probabilities_leave_out_unfinished_samples(tmp_path):
    data = write_run(tmp_path / "run.zarr", normal_areas([9], [1], 20), chunk=4, unfinished=[1])
    probability = data.ucanny.layer_probability()
    assert (probability.max(), probability.attrs["samples"]) == (1, 6)


def test_correlation_agrees_with_pandas(varied, monkeypatch):
    monkeypatch.setattr(correlation, "BLOCK_VALUES", 1000)
    expected = varied.area.to_pandas().corr()
    np.testing.assert_allclose(varied.ucanny.correlation(), expected, atol=1e-12)
    assert varied.ucanny.plot_correlation().images[0].get_array().shape == (10, 10)


def test_convergence_ends_at_the_summary(varied):
    row = varied.ucanny.summary().sel(layer=2)
    ends = [line.get_xydata()[-1] for line in varied.ucanny.plot_convergence(2).lines]
    np.testing.assert_allclose(ends, [[1000, row.upper], [1000, row.estimate], [1000, row.lower]])


def test_comparison_draws_two_densities(varied, tmp_path):
    area = normal_areas([900] * 12, [3] * 12, 300)
    ax = varied.ucanny.plot_comparison(write_run(tmp_path / "b.zarr", area, sampler="random"), 1)
    assert [text.get_text() for text in ax.get_legend().texts] == [
        "sampler = lhs, 1,000 samples",
        "sampler = random, 300 samples",
    ]
    for steps in ax.patches:
        density, edges, _ = steps.get_data()
        assert density @ np.diff(edges) == pytest.approx(1)


def test_sizes_count_outermost_detected_layers(varied):
    ax = varied.ucanny.plot_sizes()
    assert ax.get_title("left") == "Sizes of 9 objects"
    assert sum(ax.containers[0].datavalues) == pytest.approx(1)


def test_a_sweep_has_a_series_for_each_value_of_the_other_settings(sweep):
    lines = {line.get_label(): line.get_ydata() for line in sweep.ucanny.plot_sweep(layer=1).lines}
    np.testing.assert_allclose(lines["sampler = lhs"], [100, 200], atol=0.3)
    np.testing.assert_allclose(lines["sampler = random"], [110, 210], atol=0.3)
    ax = sweep.ucanny.plot_sweep("sampler", quantity="object_count")
    assert [text.get_text() for text in ax.get_xticklabels()] == ["lhs", "random"]
    with pytest.raises(InputError, match="Choose from sigma, sampler"):
        sweep.ucanny.plot_sweep("noise")


def test_dollar_signs_in_names_are_not_mathematics(tmp_path):
    cases = {"a": ({"image": r"/data/$\nonsense{$.png"}, normal_areas([9], [1], 20))}
    ax = write_sweep(tmp_path / "sweep.zarr", cases).ucanny.plot_sweep()
    assert ax.get_xticklabels()[0].get_text() == r"\$\nonsense{\$.png"


@pytest.mark.parametrize("plot", ["distribution", "convergence", "outlines", "sizes"])
@pytest.mark.parametrize("samples", [1, 30])
def test_runs_without_spread_can_be_plotted(tmp_path, plot, samples):
    data = write_run(tmp_path / "run.zarr", np.full((samples, 1), 64.0))
    assert getattr(data.ucanny, f"plot_{plot}")().has_data()
