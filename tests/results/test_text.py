import csv
import io
import json

import numpy as np
import pytest
from drawn_runs import MATCHED, MERGED, normal_areas, write_run, write_sweep

from ucanny_hpc.display.tables import summary_text
from ucanny_hpc.results import export, rounding


@pytest.mark.parametrize(
    ("value", "u", "written"),
    [
        (1249.0312, 1.525, ["1249.0", "1.5"]),
        (147904.3, 1234, ["147900", "1200"]),
        (3.14159, 0.0996, ["3.14", "0.10"]),
        (99.7, 9.96, ["100", "10"]),
        (-0.004, 1.0, ["0.0", "1.0"]),
        (12345678.0, 0, ["12345678", "0"]),
        (0.123456789, np.nan, ["0.123457", "-"]),
    ],
)
def test_u_has_two_digits_and_the_estimate_matches(value, u, written):
    assert rounding.to_match(np.array([value, u]), np.array([u, u])) == written


def test_a_rate_is_never_rounded_up_past_a_threshold():
    assert rounding.percentages(np.array([0.9499, 0.95, 0.9999, 1])) == [
        "94.9%",
        "95%",
        "99.9%",
        "100%",
    ]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    status = np.full((1000, 4), MATCHED)
    status[::5, 1] = MERGED
    area = normal_areas([147904, 812.5, 5, 0.731], [420, 3, 1, 0.02])
    folder = tmp_path_factory.mktemp("text") / "run.zarr"
    return write_run(folder, area, status=status, cut=[3], nested=True, dropped={"min_area": 7})


def test_table_fits_80_columns_and_explains_its_flags(data):
    text = summary_text(data.ucanny.summary(), data.ucanny.population())
    assert max(map(len, text.splitlines())) <= 80
    rows = [line.split() for line in text.splitlines()]
    header = next(row for row in rows if row[:1] == ["layer"])
    first, second, cut = (
        dict(zip(header, row, strict=False)) for row in rows[rows.index(header) + 1 :][:3]
    )
    assert float(first["estimate"]) == round(data.area.values[:, 0].mean(), -1)
    assert (second["detection"], second["flags"]) == ("80%", "merges")
    assert (cut["estimate"], cut["detection"], cut["flags"]) == ("-", "-", "cut")
    assert "merges with a neighbour" in " ".join(text.split())
    assert "total_area" in text and "7 by min_area" in text


def test_a_narrow_table_keeps_every_digit(data):
    summary = data.ucanny.summary()
    words = summary_text(summary, None, width=20).split()
    for name in ("estimate", "u", "lower", "upper"):
        assert set(rounding.to_match(summary[name].values, summary.u.values)) <= set(words)


def test_csv_and_json_hold_the_contracts_columns_at_full_precision(data):
    summary = data.ucanny.summary()
    from_csv = list(csv.DictReader(io.StringIO(export.to_csv(summary))))
    from_json = json.loads(export.to_json(summary), parse_constant=pytest.fail)
    contract = (
        "layer parent_layer centroid_y centroid_x estimate u lower upper units detection flags"
    )
    assert list(from_csv[0])[:11] == list(from_json[0])[:11] == contract.split()
    assert float(from_csv[1]["u"]) == from_json[1]["u"] == summary.u[1]
    assert (from_csv[2]["estimate"], from_json[2]["estimate"]) == ("NaN", None)


def test_names_stay_text_in_spreadsheets_and_terminals(tmp_path):
    names = ["=1+1.png", '@a,"b"\n.png', "\x1b[2J[red].png"]
    area = normal_areas([10], [1], 20)
    cases = {f"c{n}": ({"image": name, "frame": -n}, area) for n, name in enumerate(names)}
    table = write_sweep(tmp_path / "sweep.zarr", cases).ucanny.summary()
    rows = list(csv.DictReader(io.StringIO(export.to_csv(table))))
    assert [row["image"] for row in rows] == ["'" + names[0], "'" + names[1], names[2]]
    assert rows[1]["frame"] == "-1"
    assert [row["image"] for row in json.loads(export.to_json(table))] == names
    text = summary_text(table, None)
    assert "\x1b" not in text and r"\x1b[2J[red].png" in text
