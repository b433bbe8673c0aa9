import csv
import json
import subprocess
import sys

from drawn_runs import normal_areas, write_run


def test_notes_never_mix_with_rows(ucanny, tmp_path):
    data = write_run(tmp_path / "run.zarr", normal_areas([50, 60], [1, 2]), unfinished=[9])
    options = ["--measure", "diameter", "--coverage", "0.9", "--interval", "shortest"]
    status, out, err = ucanny("summary", tmp_path / "run.zarr", "--format", "json", *options)
    expected = data.ucanny.summary("diameter", coverage=0.9, interval="shortest")
    assert (status, [row["upper"] for row in json.loads(out)]) == (
        0,
        expected.upper.values.tolist(),
    )
    assert "100 of 1,000 samples are missing" in err
    assert "100 of 1,000 samples are missing" in ucanny("summary", tmp_path / "run.zarr")[1]


def test_a_sweep_its_population_and_its_cases(ucanny, sweep):
    store = sweep.encoding["source"]
    assert ucanny("summary", store)[1].splitlines()[2].split()[:3] == ["sigma", "sampler", "layer"]
    out = ucanny("summary", store, "--population", "--format", "csv")[1]
    counts = [row for row in csv.DictReader(out.splitlines()) if row["quantity"] == "object_count"]
    assert [(row["sigma"], row["estimate"]) for row in counts] == [(s, "2.0") for s in "2211"]

    status, out, err = ucanny("compare", f"{store}/1_lhs", f"{store}/1_random", "--format", "csv")
    assert [row["verdict"] for row in csv.DictReader(out.splitlines())] == [
        "different",
        "equivalent",
    ]
    assert status == 0 and "may not stand in" in " ".join(err.split())


def test_report_writes_one_file(ucanny, varied, tmp_path):
    assert ucanny("report", varied.encoding["source"], "-o", tmp_path / "out.html")[:2] == (0, "")
    assert [file.name for file in tmp_path.iterdir()] == ["out.html"]


def test_a_mistake_exits_2_with_its_cure(ucanny, varied):
    status, out, err = ucanny("summary", varied.encoding["source"], "--coverage", "95")
    assert (status, out) == (2, "") and "such as 0.95" in err


def test_a_summary_loads_no_slow_library(varied):
    slow = {"matplotlib", "numba", "scipy.ndimage", "scipy.stats", "distributed"}
    program = (
        "import sys; from ucanny_hpc.cli.summary import summary; summary(sys.argv[1]); "
        f"sys.exit(str({slow} & set(sys.modules)))"
    )
    command = [sys.executable, "-c", program, varied.encoding["source"]]
    assert subprocess.run(command, capture_output=True, text=True).stderr == "set()\n"
