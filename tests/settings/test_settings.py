import json
import pickle
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

from ucanny_hpc.errors import InputError
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.settings.values import PoissonNoise

UNUSUAL = {
    "seed": 2**63 - 1,
    "noise": "poisson(0.1, 2, 100)",
    "sigma": "normal(2, 0.5)",
    "low": 1e-7 / 3,
    "high": f"{0.1 + 0.2}:1e22",
    "threshold_scale": "absolute",
    "quantise": True,
    "pixel_size": "333.33333333333337 x 1e4 nm",
    "crop": "3:, 4:9",
    "channel": 'the "🔬" one',
    "mask": "none.d/細胞 \\ 1.png",
    "keep_labels": "all",
}


@pytest.mark.parametrize("values", [{}, UNUSUAL, {"noise": Path("5"), "mask": Path("none")}])
def test_every_form_round_trips_exactly(values):
    settings = Settings(**values)
    for copy in (
        Settings.from_json(settings.to_json()),
        Settings(**tomllib.loads(settings.to_toml())),
        pickle.loads(pickle.dumps(settings)),
        settings.replace(),
    ):
        assert copy == settings


def test_json_of_other_versions_is_read():
    assert Settings.from_json(json.dumps({"seed": 3, "later": 1})) == Settings(seed=3)


def test_identity_leaves_out_execution_and_where_maps_came_from():
    assert Settings().identity()["device"] == "cpu"
    array = Settings(mask=np.ones((3, 3)), noise=np.ones((3, 3)))
    files = Settings(mask="a.png", noise="b.tif", samples=5, workers=2, chunk_size=1, cluster="c")
    assert array.identity() == files.identity() == Settings.from_json(array.to_json()).identity()
    assert array.identity() != files.replace(seed=1).identity()


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("samples", [10**6, 1e6, "1e6", " 1_000_000 ", "1E+06", np.int64(10**6)]),
        ("pixel_size", ["0.65um", "0.65 µm", "650 nm", "6500 Å", ".65 Microns/px", "6.5e-7m"]),
        ("pixel_size", ["0.5 x 0.25 um", "500nm, 0.25um", ["0.5 um", "250 nm"], "500x250nm"]),
        ("pixel_size_uncertainty", [0.007, "0.7%", "0.7 %"]),
        ("crop", ["0:5,2:", "[:5, 2:]", [[0, 5], [2, None]], np.s_[:5, 2:], [":5", "2:"]]),
        ("noise", [PoissonNoise(2, 3), "Poisson(2,3)", "poisson(2.0, 3, 0)"]),
        ("noise", [5, "5", "5.", "5.0e0", np.float32(5)]),
        ("quantise", [True, "TRUE", "yes", np.True_]),
        ("sampler", ["random", " Random "]),
        ("channel", [1, "1", 1.0]),
        ("kernel_size", [None, "auto", "None"]),
    ],
)
def test_spellings_are_equal(name, spellings):
    assert len({Settings(**{name: spelling}).to_json() for spelling in spellings}) == 1


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"low": 50, "high": 150}, "threshold_scale to absolute"),
        ({"high": "0.5:2"}, "threshold_scale to absolute"),
        ({"kernel_size": 4}, "kernel_size: must be odd.*3 or 5"),
        ({"noise": -1}, "noise: must be at least 0"),
        ({"noise": "2,5"}, "decimal comma"),
        ({"noise": "5%"}, "SD in grey levels"),
        ({"noise": "poisson(1,5, 2)"}, "decimal comma"),
        ({"noise": "poisson(-1, 2)"}, "negative"),
        ({"sigma": 0}, "sigma: must be 0.1 to 500"),
        ({"sigma": "normal(1, 1)"}, "smaller SD"),
        ({"samples": 2**32}, "4,000,000,000"),
        ({"samples": 10.5}, "whole number"),
        ({"samples": "1.000"}, "ambiguous"),
        ({"samples": True}, "expected a number"),
        ({"pixel_size": 0.65}, "needs a unit"),
        ({"pixel_size": "0,65 um"}, "decimal comma"),
        ({"pixel_size": "3 s"}, "not a unit of length"),
        ({"pixel_size": "-1 um"}, "size must be"),
        ({"pixel_size_uncertainty": 1}, '"1%"'),
        ({"crop": [1, 2, 3, 4]}, "top:bottom"),
        ({"crop": "5:2, 0:9"}, "end after its start"),
        ({"sampler": "lhc"}, "Did you mean 'lhs'"),
        ({"sigam": 1}, "Did you mean 'sigma'"),
        ({"kernel-size": 3, "Kernel_Size": 5}, "twice"),
    ],
)
def test_mistakes_are_named(values, message):
    with pytest.raises(InputError, match=message):
        Settings().replace(**values)


def test_every_setting_is_documented():
    page = (Path(__file__).parents[2] / "docs/settings.md").read_text(encoding="utf-8")
    assert [name for name in Settings.model_fields if f"`{name}`" not in page] == []


def test_settings_import_nothing_heavy():
    script = "import sys; from ucanny_hpc.settings.files import load;"
    script += "load('a.tif', {'sigma': '1:2'});"
    script += "print(*{'numpy', 'scipy'} & set(sys.modules))"
    assert not subprocess.check_output([sys.executable, "-c", script]).strip()
