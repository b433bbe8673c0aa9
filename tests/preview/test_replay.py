import shutil
from pathlib import Path

import numpy as np
import pytest
from small_runs import files, run

import ucanny_hpc
from ucanny_hpc import InputError


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_it_needs_only_the_store_and_leaves_it_alone(discs, ucanny):
    Path("inputs").mkdir()
    np.save("inputs/discs.npy", discs)
    np.save("inputs/mask.npy", np.broadcast_to(np.arange(64) < 61, discs.shape))
    np.save("inputs/noise.npy", discs / 20)
    run(
        "inputs/discs.npy", "a.zarr", mask="inputs/mask.npy", noise="inputs/noise.npy", crop="1:,2:"
    )
    shutil.rmtree("inputs")
    store = Path("a.zarr").rename("moved.zarr")
    before = files(store)

    status, out, _ = ucanny("replay", store, "--sample", 17)
    data = ucanny_hpc.open(store)
    assert status == 0 and Path("sample.png").read_bytes().startswith(b"\x89PNG")
    assert f"Sample 17: sigma {data.sigma.values[17]:.6g}," in out
    assert "2 matched" in out and "equals the stored sample" in out
    assert np.array_equal(ucanny_hpc.replay(store, 17).stages.labels, data.label_image[17])
    assert files(store) == before


def test_a_layer_that_failed_is_listed_and_drawn_from_the_reference(discs):
    discs[:, :28] = np.where(discs[:, :28] > 100, 90, 30)
    data = run(discs, "a.zarr", noise=2, high="0.1:0.5", bridge=0)
    status = data.status.values
    opened = np.flatnonzero((status == [1, 2]).all(axis=1))[-1]
    seen = ucanny_hpc.replay(data, opened)
    assert "1 matched" in seen.text and "1 open: 2\n" in seen.text
    ax = seen.figure.axes[0]
    assert [text.get_text() for text in ax.get_legend().texts] == ["1 matched", "1 open"]
    assert {text.get_text() for text in ax.texts} == {"1", "2"}
    assert np.unique(seen.stages.layers).tolist() == [0, 1]


def test_it_takes_a_case_of_a_sweep_or_a_selection(discs):
    tree = run(discs, "a.zarr", samples=4, sweep={"seed": [0, 1]})
    part = tree["seed-1"].to_dataset().isel(x=slice(9), sample=slice(2, 4))
    texts = {ucanny_hpc.replay(case, 3).text for case in ("a.zarr/seed-1", tree["seed-1"], part)}
    assert len(texts) == 1 and ucanny_hpc.replay("a.zarr/seed-0", 3).text not in texts
    with pytest.raises(InputError, match="Name one case"):
        ucanny_hpc.replay("a.zarr", 3)


def test_a_sample_that_is_not_yet_done_is_replayed_too(discs):
    expected = ucanny_hpc.replay(run(discs, "a.zarr"), 45).text.splitlines()
    (last,) = (file for file in Path("a.zarr/done").rglob("*4") if file.is_file())
    last.unlink()
    lines = ucanny_hpc.replay("a.zarr", 45).text.splitlines()
    assert lines[:-1] == expected[:-1] and "does not hold" in lines[-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.zarr", "--sample", 4], "sample: must be 0 to 3"),
        (["a.zarr", "--sample", -1], "sample: must be 0 to 3"),
        (["a.zarr", "--sample", "last"], "sample: "),
        (["a.zarr", "--sample", 0, "--segmenter", "own:segment"], "made by Canny"),
        (["absent.zarr", "--sample", 0], "absent.zarr"),
    ],
)
def test_a_mistake_is_explained(discs, ucanny, arguments, message):
    run(discs, "a.zarr", samples=4)
    status, _, error = ucanny("replay", *arguments)
    assert status == 2 and message in error
