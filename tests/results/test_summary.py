import numpy as np
import pytest
import xarray as xr
from drawn_runs import MATCHED, MERGED, OPEN, SPLIT, normal_areas, write_run, write_sweep

from ucanny_hpc.errors import InputError
from ucanny_hpc.results import samples as samples_module
from ucanny_hpc.stats import reduction


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Layer 2 is just reliable, 3 to 5 are not, 6 is rare, 7 never found, 8 cut and 9 nested."""
    status = np.full((1000, 9), MATCHED)
    status[:50, 1] = status[:51, 2] = status[5:, 5] = status[:, 6] = OPEN
    status[::4, 3], status[::3, 4], status[::100, 8] = MERGED, SPLIT, OPEN
    area = normal_areas([*range(100, 900, 100), 20], np.arange(1, 10) / 4)
    folder = tmp_path_factory.mktemp("summary") / "run.zarr"
    sigma = np.random.default_rng(1).uniform(1, 2, 1000)
    return write_run(folder, area, status=status, cut=[8], nested=True, draws={"sigma": sigma})


def assert_describes(summary, values):
    """Check against pandas, and the ranks of JCGM 101."""
    frame = values.transpose("sample", "layer").to_pandas()
    np.testing.assert_allclose(summary.estimate, frame.mean(), rtol=1e-12)
    np.testing.assert_allclose(summary.u, frame.std(), rtol=1e-9)
    for layer, column in frame.items():
        ordered = np.sort(column.dropna())
        q = (95 * ordered.size + 50) // 100
        rank = (ordered.size - q + 1) // 2
        ends = (ordered[rank - 1], ordered[rank + q - 1]) if rank else (np.nan, np.nan)
        row = summary.sel(layer=layer)
        np.testing.assert_allclose([row.lower, row.upper], ends, rtol=1e-12)


@pytest.mark.parametrize("measure", ["area", "pixel_area", "region_area"])
def test_stored_measures(data, measure):
    summary = data.ucanny.summary(measure)
    assert_describes(summary, data[measure])
    np.testing.assert_equal(summary.detection.values, (data.status == 1).mean("sample").values)
    assert set(summary.units.values) == {data[measure].units}


def test_diameter_and_net_area_are_derived_in_each_sample(data):
    diameter = data.ucanny.summary("diameter")
    assert_describes(diameter, 2 * np.sqrt(data.area / np.pi))
    assert diameter.estimate.attrs["units"] == "um"
    net = data.area.compute().copy()
    net.loc[{"layer": 1}] -= data.area.sel(layer=9).values
    assert_describes(data.ucanny.summary("net_area"), net)


def test_net_area_of_a_selection_needs_its_nested_layers(data):
    whole = data.ucanny.summary("net_area").sel(layer=[9, 2, 1])
    xr.testing.assert_allclose(data.sel(layer=[9, 2, 1]).ucanny.summary("net_area"), whole)
    with pytest.raises(InputError, match="layer 1 needs layer 9"):
        data.sel(layer=[1, 2]).ucanny.summary("net_area")


def test_flags_name_the_cause(data):
    expected = ["", "", "opens", "merges", "splits", "opens few", "undetected", "cut", ""]
    assert data.ucanny.summary().flags.values.tolist() == expected


@pytest.mark.parametrize(
    "select",
    [
        lambda data: data.isel(sample=slice(130, 777, 2), layer=[4, 0]),
        lambda data: data.isel(sample=np.random.default_rng(0).permutation(1000)[:600]),
        lambda data: data.isel(sample=data.sigma > 1.5),
        lambda data: data.where(data.sigma > 1.5),
        lambda data: data.where(data.centroid_x > 10, drop=True),
        lambda data: data.transpose("layer", "sample", ...),
        lambda data: data.chunk({}),
        lambda data: xr.open_zarr(data.encoding["source"], consolidated=False),
    ],
)
def test_selections(data, select, monkeypatch):
    monkeypatch.setattr(reduction, "HELD_VALUES", 2000)
    monkeypatch.setattr(samples_module, "BLOCK_VALUES", 1500)
    selection = select(data)
    summary = selection.ucanny.summary()
    assert_describes(summary, selection.area)
    assert summary.attrs["notes"] == []


def test_one_layer_or_one_sample(data):
    xr.testing.assert_allclose(
        data.sel(layer=4).ucanny.summary(), data.ucanny.summary().sel(layer=[4])
    )
    single = data.isel(sample=1).ucanny.summary()
    np.testing.assert_equal(single.estimate.values, data.area[1].values)
    assert "needs at least 11, and there are 1" in single.attrs["notes"][0]


def test_only_finished_samples_count(tmp_path):
    data = write_run(tmp_path / "run.zarr", normal_areas([50], [1]), unfinished=[0, 4, 5])
    # A chunk whose values were written but whose mark was not.
    (tmp_path / "run.zarr/done/c.9").unlink()
    summary = data.ucanny.summary()
    assert_describes(summary, data.area.where(data.done))
    assert (summary.detection, summary.sample_count, summary.samples_missing) == (1, 600, 400)
    assert "400 of 1,000 samples are missing" in summary.attrs["notes"][0]
    assert (data.ucanny.population().sample_count == 600).all()


def test_nothing_finished_or_nothing_found(tmp_path):
    waiting = write_run(tmp_path / "a.zarr", normal_areas([5], [1], 100), unfinished=[0])
    assert waiting.ucanny.summary().flags.values.tolist() == ["few"]
    blank = write_run(tmp_path / "b.zarr", np.empty((100, 0))).ucanny.summary("net_area")
    assert blank.sizes == {"layer": 0}
    assert blank.attrs["notes"][0].startswith("No layers")


def test_population_comes_from_each_samples_own_figures(data):
    population = data.ucanny.population()
    for name in ("object_count", "total_area", "d90"):
        row = population.sel(quantity=name)
        expected = data[name].values.mean(), data[name].values.std(ddof=1)
        assert (row.estimate.item(), row.u.item()) == pytest.approx(expected)
        assert row.units.item() == data[name].units


def test_shared_draws_are_systematic_so_a_total_keeps_its_uncertainty(tmp_path):
    rng = np.random.default_rng(2)
    scale, sigma, model = rng.normal([[1], [2], [0]], [[0.01], [0.2], [1]], (3, 5000))
    factor = 1 + 1.5 * model / 110 + rng.normal(0, 0.2, (30, 5000))
    area = (rng.normal(100, 4, (30, 5000)) + 5 * sigma) * factor * scale**2
    draws = {"scale": scale, "sigma": sigma, "method_factor": factor.T}
    data = write_run(tmp_path / "run.zarr", area.T, model_u=1.5, draws=draws, chunk=5000)
    summary = data.ucanny.summary()
    parts = [summary[name] for name in summary.estimate.unc_comps]
    np.testing.assert_allclose(np.linalg.norm(parts, axis=0), summary.u)
    np.testing.assert_allclose(np.hypot(summary.u_systematic, summary.u_random), summary.u)
    np.testing.assert_allclose(summary.u_random, 4, rtol=0.05)
    of_total = np.sqrt(
        sum(p.sum() ** 2 if p.err_corr_1_form == "systematic" else (p**2).sum() for p in parts)
    )
    assert of_total.item() == pytest.approx(area.sum(axis=0).std(), rel=0.03)


def test_a_sweep_is_one_table_that_names_what_it_lacks(tmp_path):
    cases = {
        "b": ({"sigma": 2, "sampler": "lhs"}, normal_areas([10, 20], [1, 1], 200)),
        "a": ({"sigma": 1, "sampler": "random"}, normal_areas([30], [1], 200)),
        "blank": ({"sigma": 3, "sampler": "lhs"}, np.empty((200, 0))),
        "bad": ({"sigma": 4, "sampler": "lhs"}, None),
        "later": ({"sigma": 5, "sampler": "lhs"}, None),
    }
    tree = write_sweep(tmp_path / "sweep.zarr", cases, failed={"bad": "not an image"})
    table = tree.ucanny.summary()
    assert table.to_dataframe().iloc[:, :4].values.tolist() == [
        ["b", 2, "lhs", 1],
        ["b", 2, "lhs", 2],
        ["a", 1, "random", 1],
    ]
    assert table.u[2] == tree["a"].ucanny.summary().u[0]
    assert [note.split(":")[0] for note in table.attrs["notes"]] == [
        "Case bad failed",
        "Case later",
        "Case blank",
    ]
    assert tree.ucanny.population().sizes == {"row": 18}


def test_mistakes_are_named(data):
    with pytest.raises(InputError, match="Choose from area"):
        data.ucanny.summary("volume")
    with pytest.raises(InputError, match="has no 'done'"):
        data[["area"]].ucanny.summary()
