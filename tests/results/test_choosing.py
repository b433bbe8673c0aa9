import numpy as np
import pytest
from specimens import diameters, write_specimen

import ucanny_hpc
from ucanny_hpc.errors import InputError

SIZES = diameters(4, 9)
NAMES = ["old/a.tif", "old/b.tif", "new/a.tif", "new/c 1.tif"]
LAYER, IMAGE = np.meshgrid(np.arange(1, 10), np.arange(4))


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    return write_specimen(tmp_path_factory.mktemp("choosing") / "a.zarr", SIZES, NAMES)


def estimates(tree, **options):
    return ucanny_hpc.sizes(tree, **options).to_dataframe().estimate


def study(tree, case):
    return f"s{tree[case].attrs['study_hash'][:12]}"


@pytest.mark.parametrize(
    ("keep", "kept"),
    [
        ("15 um < Diameter <= 25000nm", (SIZES > 15) & (SIZES <= 25)),
        (["area ≥ 300 µm²", "layer != 2"], (np.pi * SIZES**2 / 4 >= 300) & (LAYER != 2)),
        ("layer = 1 or layer > 6 AND diameter < 20", (LAYER == 1) | (LAYER > 6) & (SIZES < 20)),
        ('image != "new/c 1.tif" and detection > 95% and flags == ""', IMAGE < 3),
    ],
)
def test_conditions(tree, keep, kept):
    found = estimates(tree, keep=keep)
    assert (found["measured"], found["mean"]) == (kept.sum(), pytest.approx(SIZES[kept].mean()))


@pytest.mark.parametrize(
    ("keep", "message"),
    [
        ("diamter > 5", "Did you mean 'diameter'"),
        ("diameter > 5 um^2", "cannot be expressed in um"),
        ("diameter > 1,5", "decimal comma"),
        ("diameter >", "is no comparison"),
        ("", "is no comparison"),
        ("image > 5", "holds text"),
        ("diameter > 99 um", "36: failing diameter > 99 um"),
        ("__import__('os').getcwd() > 1", "is no comparison"),
    ],
)
def test_a_bad_condition_is_explained(tree, keep, message):
    with pytest.raises(InputError, match=message):
        estimates(tree, keep=keep)


def test_a_review_rejects_objects_of_its_own_store_alone(tree, tmp_path):
    file = tmp_path / "review.csv"
    lines = [f"{study(tree, 'case0')};2;dust", ";;", f"{study(tree, 'case3')};9.0"]
    file.write_text("\r\n".join(["Rejected", "Study;Layer;Reason", *lines]), "utf-8-sig")
    found = estimates(tree, review=file)
    assert found["mean"] == pytest.approx(np.delete(SIZES, [1, 35]).mean())
    assert (
        found["left out: rejected in review (dust)"] == found["left out: rejected in review"] == 1
    )
    assert "1 object of other images" in tree["case0"].ucanny.sizes(review=file).attrs["notes"][0]

    with pytest.raises(InputError, match="review of another store"):
        estimates(write_specimen(tmp_path / "b.zarr", SIZES, NAMES, closing=2), review=file)
    for text, message in (
        (f"study,layer\n{study(tree, 'case0')},10", "line 2: its image has no layer 10"),
        (f"study,layer\n{study(tree, 'case0')},1\nTotal,1", "line 3: 'Total' is no study"),
        ("image,layer\na.tif,1", "study and layer"),
    ):
        file.write_text(text)
        with pytest.raises(InputError, match=message):
            estimates(tree, review=file)


def test_groups_by_folder_and_by_a_users_table(tree, tmp_path):
    def means(by):
        table = ucanny_hpc.sizes(tree, by=by).to_dataframe()
        return table[table.quantity == "mean"].set_index("group").estimate

    assert means("folder")["new - old"] == pytest.approx(SIZES[2:].mean() - SIZES[:2].mean(), 1e-4)
    file = tmp_path / "plan.csv"
    file.write_text("File,Dose,Day\nold\\a.tif,High,1\nB,low,1\nnew/a,high ,2\nc 1.tif,low,2\n")
    assert means(f"{file}:dose")["low / High"] == pytest.approx(
        SIZES[1::2].mean() / SIZES[::2].mean()
    )
    with pytest.raises(InputError, match=r"as in plan\.csv:dose"):
        means(str(file))
    file.write_text("image,dose\na.tif,high\nb.tif,low\n")
    with pytest.raises(InputError, match=r"no group in its column dose for image new/c 1\.tif"):
        means(str(file))
    with pytest.raises(InputError, match="Did you mean 'folder'"):
        means("foldr")
