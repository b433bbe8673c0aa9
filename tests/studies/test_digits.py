import csv
import io

import numpy as np
import pytest
import xarray as xr
from small_runs import files, flags, outcome_of, plain, run

import ucanny_hpc
from ucanny_hpc.errors import RunError
from ucanny_hpc.execution.chunking import MAX_CHUNKS, choose_chunking
from ucanny_hpc.execution.executing import execute
from ucanny_hpc.settings.files import load as load_plan
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.stats.stopping import ERRORS, growth_needed, numerical_tolerance
from ucanny_hpc.store.case import Case
from ucanny_hpc.store.writing import ChunkWriter
from ucanny_hpc.study.prepare import prepare

SCALE = {"pixel_size_uncertainty": "0.5%"}  # so that one digit takes several rounds
ONE_DIGIT = SCALE | {"digits": 1, "chunk_size": 300}
HOPELESS = {"digits": 6, "max_samples": 500, "chunk_size": 300}


def test_it_stops_when_the_rule_is_met_with_the_samples_of_a_plain_run(discs, tmp_path):
    data = run(discs, tmp_path / "a.zarr", **ONE_DIGIT)
    summary, samples = data.ucanny.summary(), data.sizes["sample"]
    assert samples > 200
    assert samples % 20 == 0
    for name in ERRORS:
        assert (2 * summary[name] <= numerical_tolerance(summary["u"], 1)).all()
    assert summary.attrs["notes"] == [
        "Every area is stable to 1 significant digit of u (JCGM 101 7.9)."
    ]
    expected = run(discs, tmp_path / "b.zarr", samples=samples, chunk_size=None, **SCALE)
    xr.testing.assert_equal(plain(tmp_path / "a.zarr"), expected)


def test_two_digits_agree_with_a_much_longer_run(discs, tmp_path):
    # This scale makes u about 1.3, whose second digit is the cheapest.
    options = {"pixel_size_uncertainty": "0.1%", "crop": "0:40,28:64", "batch_size": 100}
    options |= {"chunk_size": None, "keep_labels": 0, "noise": 5}
    settled = run(discs, tmp_path / "a.zarr", digits=2, **options).ucanny.summary()
    longer = run(discs, tmp_path / "b.zarr", samples=200_000, seed=1, **options).ucanny.summary()
    assert 2000 < settled.attrs["samples"] < 100_000
    for name in ("estimate", "u", "lower", "upper"):
        assert abs(settled[name] - longer[name]) <= 1.5 * numerical_tolerance(longer["u"], 2)


def test_chunks_and_workers_do_not_change_where_it_stops(discs, tmp_path):
    first = run(discs, tmp_path / "a.zarr", **ONE_DIGIT)
    second = run(discs, tmp_path / "b.zarr", digits=1, chunk_size=170, workers=1, **SCALE)
    xr.testing.assert_identical(first, second)


@pytest.mark.parametrize(
    ("owner", "name", "is_late"),
    [
        (ChunkWriter, "finish", lambda writer: writer._start >= 300),
        (Case, "extended", lambda case, samples: samples > 200),
    ],
    ids=["within a round", "between rounds"],
)
def test_a_stopped_run_resumes_to_the_same_end(discs, tmp_path, monkeypatch, owner, name, is_late):
    expected, original = run(discs, tmp_path / "expected.zarr", **ONE_DIGIT), getattr(owner, name)

    def stop_when_late(*arguments):
        if is_late(*arguments):
            raise RunError("stopped")
        return original(*arguments)

    with monkeypatch.context() as patch, pytest.raises(RunError, match="stopped"):
        patch.setattr(owner, name, stop_when_late)
        run(discs, tmp_path / "a.zarr", **ONE_DIGIT)
    assert "same command again to go on" in plain(tmp_path / "a.zarr").ucanny.summary().notes[-1]
    done = int(plain(tmp_path / "a.zarr")["done"].sum())
    assert 0 < done < expected.sizes["sample"]
    assert not ucanny_hpc.status(tmp_path / "a.zarr").finished
    assert ucanny_hpc.status(tmp_path / "expected.zarr").finished
    assert outcome_of(discs, tmp_path / "a.zarr", **ONE_DIGIT).computed_samples == (
        expected.sizes["sample"] - done
    )
    xr.testing.assert_identical(plain(tmp_path / "a.zarr"), expected)


def test_a_settled_store_is_not_touched(discs, tmp_path):
    store = tmp_path / "a.zarr"
    run(discs, store, **ONE_DIGIT)
    before = files(store)
    assert outcome_of(discs, store, **ONE_DIGIT).computed_samples == 0
    assert files(store) == before


def test_digits_may_be_asked_of_a_finished_run(discs, tmp_path):
    store = tmp_path / "a.zarr"
    assert not run(discs, store, samples=500).ucanny.summary().attrs["notes"]
    assert outcome_of(discs, store, **HOPELESS).computed_samples == 0
    assert plain(store).ucanny.summary()["flags"].values.tolist() == ["unsettled"] * 2


def test_at_the_cap_the_layers_are_named_and_a_higher_cap_goes_on(discs, tmp_path, ucanny):
    np.save(tmp_path / "discs.npy", discs)
    command = ("run", tmp_path / "discs.npy", "-o", tmp_path / "a.zarr")
    status, output, errors = ucanny(*command, *flags(**HOPELESS))
    assert status == 0
    assert "at max_samples, after 500 samples. Not stable to 6 digits: layers 1, 2." in errors
    assert "layers 1, 2. The run stopped at max_samples = 500" in " ".join(output.split())
    rows = csv.DictReader(io.StringIO(ucanny("summary", command[3], "--format=csv")[1]))
    assert [row["flags"] for row in rows] == ["unsettled"] * 2
    errors = ucanny(*command, *flags(**HOPELESS | {"max_samples": 730}))[2]
    assert "100% of 730 samples, 230 computed" in errors


def test_each_case_of_a_sweep_stops_by_itself(discs, tmp_path):
    options = {"max_samples": 3000, "chunk_size": 500, "noise": 0, "sigma": 1.5}
    outcome_of(discs, tmp_path / "a.zarr", sweep={"digits": ["none", 1, 5]}, **options)
    sizes = [case.sizes["sample"] for case in xr.open_datatree(tmp_path / "a.zarr").leaves]
    few, some, most = sorted(sizes)
    assert (few, most) == (50, 3000)
    assert 200 <= some < 3000


def test_label_images_grow_with_the_store(discs, tmp_path):
    expected = run(discs, tmp_path / "expected.zarr", samples=500, keep_labels="all")
    run(discs, tmp_path / "a.zarr", keep_labels="all", **HOPELESS)
    xr.testing.assert_equal(plain(tmp_path / "a.zarr"), expected)


def test_nothing_to_measure_adds_no_samples(discs, tmp_path):
    plan = load_plan(np.zeros_like(discs), {"digits": 2, "samples": 30})
    assert execute(plan, tmp_path / "a.zarr", quiet=True).computed_samples == 30


def test_a_long_run_is_not_cut_into_the_small_chunks_of_its_first_round(discs):
    study = prepare(discs, Settings(digits=3, max_samples=10**9))
    assert 10**9 / choose_chunking(study, 16).samples <= MAX_CHUNKS


@pytest.mark.parametrize(
    ("error", "present", "batches", "growth"),
    [
        (0.25, 1000, 10, 1),
        (0.25, 1000, 4, 2.5),
        (0.26, 1000, 10, 1.25),
        (0.375, 1000, 10, 2.25),
        (9, 1000, 10, 4),
        (np.nan, 1000, 10, 4),
        (9, 99, 10, 1),
    ],
)
def test_growth_follows_the_worst_layer_that_is_often_there(error, present, batches, growth):
    results = dict.fromkeys(ERRORS, np.zeros(2)) | {"upper_error": np.array([0, error])}
    results |= {"u": np.array([0, 3.0]), "sample_count": np.array([1000, present])}
    assert growth_needed(results, 1000, batches, 1) == growth
