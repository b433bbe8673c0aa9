import csv
import io
import json

import numpy as np
import pytest
import xarray as xr
from matplotlib.figure import Figure
from small_runs import SETTINGS, flags, flip_bit, outcome_of, plain, run

import ucanny_hpc
from ucanny_hpc.errors import InputError
from ucanny_hpc.settings.inputs import GROUPS, draw_scalars
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.study.mixes import second_draws
from ucanny_hpc.study.prepare import prepare

LONG = {"samples": 2000, "chunk_size": None, "batch_size": 100, "pixel_size_uncertainty": "0.3%"}
FIXED = {"sigma": 1.5, "low": 0.1, "high": 0.4}


def budget(image, store, **changes):
    return ucanny_hpc.budget(image, store, quiet=True, **SETTINGS | changes)


@pytest.mark.parametrize("sampler", ["lhs", "random", "sobol"])
def test_scale_and_model_have_the_shares_that_their_sizes_imply(discs, tmp_path, sampler):
    shares = budget(discs, tmp_path / "a.zarr", sampler=sampler, **LONG)
    model_u = plain(tmp_path / "a.zarr")["model_u"]
    for group, u in (("scale", 2 * 0.003 * shares["estimate"]), ("model", model_u)):
        own = shares.sel(group=group)
        assert own["first_order"].values == pytest.approx((u / shares["u"]) ** 2, abs=0.04)
        assert own["contribution"].values == pytest.approx(u, rel=0.08)
        assert (own["first_order_upper"] - own["first_order_lower"] < 0.1).all()
    assert shares["first_order"].sum("group").values == pytest.approx(1, abs=0.04)
    assert (shares["first_order"] <= shares["total"] + 1e-12).all()


def test_the_share_of_noise_is_the_variance_that_it_adds(discs, tmp_path):
    shares = budget(discs, tmp_path / "a.zarr", **LONG | FIXED)
    quiet = run(discs, tmp_path / "b.zarr", **LONG | FIXED | {"noise": 0}).ucanny.summary()
    added = 1 - (quiet["u"] / shares["u"]) ** 2
    assert shares["total"].sel(group="noise").values == pytest.approx(added, abs=0.04)
    assert not shares["total_upper"].sel(group=["blur", "thresholds"]).any()


def test_scale_and_model_have_no_share_in_a_count(discs, tmp_path):
    shares = budget(discs, tmp_path / "a.zarr", measure="pixel_area", **LONG | {"samples": 200})
    assert not shares["total"].sel(group=["scale", "model"]).any()
    assert (shares["total"].sel(group="noise") > 0.5).all()


def test_the_store_is_an_ordinary_run_with_more_variables(discs, tmp_path):
    budget(discs, tmp_path / "a.zarr")
    data = plain(tmp_path / "a.zarr")
    assert data["mixed_area"].attrs["groups"] == "noise blur thresholds model"
    assert data["mixed_area"].sizes == {"sample": 50, "mix": 9, "layer": 2}
    ordinary = run(discs, tmp_path / "b.zarr")
    xr.testing.assert_equal(data.drop_dims("mix"), ordinary)
    xr.testing.assert_identical(data.ucanny.summary(), ordinary.ucanny.summary())


def test_neither_kind_of_store_is_taken_for_the_other(discs, tmp_path):
    ordinary = run(discs, tmp_path / "a.zarr")
    with pytest.raises(InputError, match="holds no budget"):
        ordinary.ucanny.budget()
    with pytest.raises(InputError, match="budget: False in the store, True now"):
        budget(discs, tmp_path / "a.zarr")
    budget(discs, tmp_path / "b.zarr")
    with pytest.raises(InputError, match="budget: True in the store, False now"):
        run(discs, tmp_path / "b.zarr", samples=100)


def test_extending_repairing_and_chunking_change_no_bit(discs, tmp_path):
    expected, store = budget(discs, tmp_path / "expected.zarr"), tmp_path / "a.zarr"
    budget(discs, store, samples=23, chunk_size=7, workers=1)
    flip_bit(store / "mixed_area/c.0.0.0")
    assert outcome_of(discs, store, budget=True).computed_samples == 27 + 7
    xr.testing.assert_identical(plain(store), plain(tmp_path / "expected.zarr"))
    xr.testing.assert_identical(plain(store).ucanny.budget(), expected)


def test_blocks_and_selections_give_the_same_figures(discs, tmp_path, monkeypatch):
    expected = budget(discs, tmp_path / "a.zarr", samples=130)
    data = ucanny_hpc.open(tmp_path / "a.zarr")
    monkeypatch.setattr("ucanny_hpc.results.budget.BLOCK_VALUES", 20 * 17)
    xr.testing.assert_allclose(data.ucanny.budget(), expected)
    xr.testing.assert_allclose(data.sel(layer=2).ucanny.budget(), expected.sel(layer=[2]))


def test_failures_are_counted_and_have_a_budget_of_their_own(discs, tmp_path, ucanny):
    discs[:, :28] = 30 + (discs[:, :28] - 30) // 2  # half the contrast: found only if high < 0.5
    options = {"noise": 2, "high": "0.3:0.7", "reference_high": 0.3, "samples": 400}
    shares = budget(discs, tmp_path / "a.zarr", **options, chunk_size=None)
    faint, strong = (shares.isel(layer=row) for row in np.argsort(shares["estimate"].values))
    assert faint["detection"].item() == pytest.approx(0.5, abs=0.06)
    assert faint["used"].values == pytest.approx(0.25, abs=0.07)
    assert faint["failure_total"].sel(group="thresholds") > 0.9
    assert faint["total"].sel(group="thresholds") < 0.01
    assert (strong["used"] == 1).all()
    assert strong["failure_total"].isnull().all()
    text = " ".join(ucanny("budget", tmp_path / "a.zarr")[1].split())
    assert "What makes a layer fail" in text
    assert "only those in which the layer was matched" in text
    ax = ucanny_hpc.open(tmp_path / "a.zarr").ucanny.plot_budget(ax=Figure().add_subplot())
    assert f"{faint['layer'].item()}*" in [label.get_text() for label in ax.get_xticklabels()]
    assert sum(bar.get_height() for bar in ax.patches) == pytest.approx(2)
    assert ucanny("report", tmp_path / "a.zarr", "-o", tmp_path / "a.html")[0] == 0
    assert "<h2>Budget</h2>" in (tmp_path / "a.html").read_text()


def test_an_unfinished_budget_says_so(discs, tmp_path):
    store = tmp_path / "a.zarr"
    budget(discs, store)
    for chunk, missing in ((1, 10), ("*", 50)):
        for file in store.glob(f"done/c.{chunk}"):
            file.unlink()
        shares = ucanny_hpc.open(store).ucanny.budget()
        assert f"{missing} of 50 samples are missing" in shares.notes[0]
        assert shares["total"].isnull().all() == (missing == 50)


@pytest.mark.parametrize("sampler", ["lhs", "random", "sobol"])
def test_second_draws_are_whole_batches_unrelated_to_the_first(discs, sampler):
    settings = Settings(**SETTINGS | {"sampler": sampler, "batch_size": 64, "budget": True})
    study, own = prepare(discs, settings), np.arange(64 * 50)
    second = second_draws(study, own)
    assert np.array_equal(np.sort(second), second.min() + own)
    assert second_draws(study, np.array([2 * 10**9 - 1])) < 2**32
    a, b = (
        draw_scalars(study.settings, "hash", dict.fromkeys(GROUPS, samples)).sigma.reshape(50, 64)
        for samples in (own, second)
    )
    assert max(abs(np.corrcoef(*batches)[0, 1]) for batches in zip(a, b, strict=True)) < 0.45


def test_the_command_prints_a_sweep_in_each_format(discs, tmp_path, ucanny):
    np.save(tmp_path / "discs.npy", discs)
    (tmp_path / "study.toml").write_text('image = "discs.npy"\n[sweep]\nseed = [3, 4]\n')
    store = tmp_path / "a.zarr"
    status, output, _ = ucanny("budget", tmp_path / "study.toml", "-o", store, *flags())
    assert status == 0
    assert output.splitlines()[3].split() == ["seed", "layer", "u", *GROUPS, "used"]
    assert ucanny("budget", store)[1] == output

    rows = json.loads(ucanny("budget", store, "--format=json")[1])
    assert [(row["seed"], row["layer"], row["group"]) for row in rows] == [
        (seed, layer, group) for seed in (3, 4) for layer in (1, 2) for group in GROUPS
    ]
    case = ucanny("budget", store / rows[-1]["case"], "--format=csv")[1]
    totals = [float(row["total"]) for row in csv.DictReader(io.StringIO(case))]
    assert totals == [row["total"] for row in rows[10:]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "name its store with --output"),
        (("-o", "a.zarr", "--measure=volume"), "area or pixel_area"),
        (("-o", "a.zarr", "--samples=3e9"), "at most 2,000,000,000"),
    ],
)
def test_mistakes_are_refused_before_any_work(
    discs, tmp_path, ucanny, monkeypatch, arguments, cause
):
    monkeypatch.chdir(tmp_path)
    np.save("discs.npy", discs)
    status, _, errors = ucanny("budget", "discs.npy", *arguments)
    assert (status, cause in errors) == (2, True)
    assert not (tmp_path / "a.zarr").exists()


@pytest.mark.parametrize(("blank", "samples"), [(True, 50), (False, 1)])
def test_too_little_to_share_out_is_said_plainly(discs, tmp_path, ucanny, blank, samples):
    np.save(tmp_path / "discs.npy", discs * (not blank))
    arguments = ("-o", tmp_path / "a.zarr", *flags(samples=samples, noise=0))
    status, output, _ = ucanny("budget", tmp_path / "discs.npy", *arguments)
    assert status == 0
    assert ("No layers" if blank else "Too few samples") in output
