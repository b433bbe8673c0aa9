import numpy as np
import pytest
from image_files import block, stack

from ucanny_hpc.errors import InputError
from ucanny_hpc.settings.files import load
from ucanny_hpc.settings.settings import Settings


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "résultats [1] 細胞"
    path.mkdir()
    return path


@pytest.fixture
def study(folder):
    def study(text, encoding="utf-8"):
        (folder / "Study.TOML").write_bytes(text.encode(encoding))
        return folder / "Study.TOML"

    return study


def names(plan):
    return [case.name for case in plan.cases]


def test_a_file_as_windows_saves_it(study, folder):
    text = 'Image = "a b.tif"\r\nKernel-Size = "5"\r\nSAMPLES = 1e6\r\nsampler = "LHS"\r\n'
    plan = load(study(text, "utf-8-sig"))
    assert not plan.is_sweep
    assert names(plan) == [""]
    assert plan.cases[0].source == folder / "a b.tif"
    assert plan.settings == Settings(kernel_size=5, samples=10**6)


def test_paths_are_relative_to_where_they_were_written(study, folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = study('image = "a.tif"\nmask = "m.png"\nnoise = "n.tif"\ncluster = "c.yaml"')
    settings = load(path, {"noise": "other.tif", "mask": None}).settings
    assert (settings.mask, settings.noise) == (folder / "m.png", tmp_path / "other.tif")
    assert settings.cluster == str(folder / "c.yaml")


def test_flags_override_the_file_and_its_sweep(study):
    path = study('image = "a.tif"\nseed = 1\nlow = 50\n[sweep]\nsigma = [1, 2]\nnoise = [3, 4]')
    plan = load(path, {"seed": "2", "sigma": "5", "threshold_scale": "absolute"})
    assert names(plan) == ["noise-3", "noise-4"]
    assert {(case.settings.seed, case.settings.sigma.median) for case in plan.cases} == {(2, 5)}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sigma = 1,5", "decimal comma"),
        ("sigma = 1:2", "straight quotes"),
        ("sampler = “lhs”", "straight quotes"),
        ("seed\N{NO-BREAK SPACE}= 1", "no-break space"),
        ("samples = 1.000", "ambiguous"),
        ("noise = nan", "SD in grey levels"),
        ('mask = "masks\\cell.png"', "with /"),
        ('mask = "masks\\new.png"', "control character"),
        ("seed = 1\nseed = 2", "once"),
        ("sigma = [1, 2]", "in the sweep"),
        ("[sweeps]\nsigma = [1, 2]", "Did you mean 'sweep'"),
        ("sweep = 3", "table of lists"),
        ("[sweep]\nnoise = [2,5, 4]", "decimal comma"),
        ("[sweep]\nsigma = []", "no values"),
        ('[sweep]\nsigma = [1, "1.0"]', "twice"),
        ("[sweep]\nworkers = [1, 2]", "cannot be swept"),
        ("[sweep]\nkernel_size = [3, 4]", "odd"),
        ('[sweep]\nimage = "*.png"', "No file matches"),
        ('[sweep]\nframe = "5:2"', "rising range"),
    ],
)
def test_mistakes_are_named(study, line, message):
    with pytest.raises(InputError, match=message):
        load(study(f'image = "a.tif"\n{line}\n'))


def test_unusable_files(study, folder):
    with pytest.raises(InputError, match="names no image"):
        load(study(""))
    with pytest.raises(InputError, match="UTF-8"):
        load(study('image = "a.tif"', "utf-16"))
    with pytest.raises(InputError, match="No such file"):
        load(folder / "other.toml")


def test_a_sweep_crosses_images_and_settings(study, folder):
    for name in ("b.npy", "a 1.npy"):
        np.save(folder / name, block())
    text = '[Sweep]\nimage = ["*.npy", "b.npy"]\nsampler = ["lhs", "random"]\n'
    plan = load(study(text + 'sigma = [1.5, "1:2"]\nsamples = 7'))
    assert plan.swept == ("image", "sampler", "sigma")
    assert len(plan.cases) == 8
    assert names(plan)[:3] == ["a-1_lhs_sigma-1.5", "a-1_lhs_sigma-1to2", "a-1_random_sigma-1.5"]
    assert plan.cases[-1].source == folder / "b.npy"
    assert plan.cases[-1].swept == {"image": "b.npy", "sampler": "random", "sigma": "1:2"}
    assert plan.cases[-1].settings == Settings(sampler="random", sigma="1:2", samples=7)


def test_all_frames_follow_each_image_and_a_bad_one_keeps_a_case(folder):
    np.save(folder / "a.npy", stack(2))
    np.save(folder / "c.npy", stack(5))
    images = [folder / f"{stem}.npy" for stem in "abc"]
    found = names(load(images, {"frame": "all"}))
    assert found == ["a_frame-0", "a_frame-1", "b_frame-0", *(f"c_frame-{k}" for k in range(5))]
    assert names(load(images[2], sweep={"frame": "1::2"})) == ["frame-1", "frame-3"]


def test_a_pattern_within_a_folder_with_brackets(folder):
    (folder / "a.tif").touch()
    assert names(load(folder / "*.tif")) == ["a"]


def test_a_sweep_from_python():
    sweep = {"noise": np.array([0.5, 1]), "mask": [None, block()], "seed": range(1)}
    plan = load(block(), sweep=sweep)
    assert names(plan)[:2] == ["noise-0.5_mask-none_seed-0", "noise-0.5_mask-1_seed-0"]
    assert plan.cases[1].settings.mask is sweep["mask"][1]


def test_names_are_unique_and_safe_whatever_the_files_are_called(folder):
    files = ["x/a.tif", "y/a.tif", "y/A.tif", "a b", "a-b", "__a", "...", "zarr.json", "細" * 80]
    found = names(load([folder / name for name in files]))
    assert len({name.casefold() for name in found} | {"zarr.json"}) == len(files) + 1
    for name in found:
        assert name[0].isalnum()
        assert not set(name) & set("/\\ :")
        assert len(name.encode()) <= 120


def test_too_many_cases_are_refused():
    with pytest.raises(InputError, match="limit of 10,000"):
        load("a.tif", sweep={"seed": range(1000), "noise": range(1000), "bridge": range(1000)})
