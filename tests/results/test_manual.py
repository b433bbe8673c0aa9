"""The manual's commands and examples run as they are written, and its links lead somewhere."""

import doctest
import inspect
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot

import ucanny_hpc
from ucanny_hpc.settings.settings import Settings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# `run` comes first, since the others' examples read its store.
FUNCTIONS = sorted((name for name in dir(ucanny_hpc) if name[0].islower()), key="run".__ne__)


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text("utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def reject_the_fibre(browser, folder):
    page = browser.new_page(offline=True)
    page.goto((folder / "report.html").as_uri())
    page.locator(".thumbnails a").first.click()
    page.locator("#case-1 .viewer[data-view]").click()
    page.locator("#case-1 .reject").click()
    with page.expect_download() as started:
        page.get_by_role("button", name="Save review").click()
    started.value.save_as(folder / started.value.suggested_filename)


def test_the_tutorial_runs_as_written_and_finds_the_true_size(browser, tmp_path):
    (tmp_path / "workflows").symlink_to(ROOT / "workflows")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    folder = tmp_path
    for block in blocks("tutorial.md", "sh"):
        if "review.csv" in block:
            reject_the_fibre(browser, folder)
        shell = ["bash", "-ec", f"{block}pwd"]
        done = subprocess.run(
            shell, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        folder = Path(done.stdout.splitlines()[-1])

    store, review = folder / "powder.zarr", folder / "review.csv"
    median = ucanny_hpc.sizes(store, review=review).sel(quantity="d50")
    assert median.lower < 90 < median.upper and median.u_sampling > median.u_measurement
    assert median.estimate == ucanny_hpc.sizes(store, keep="aspect_ratio > 0.4").estimate.loc["d50"]
    quoted = re.search(r"^d50 +(\S+)", blocks("tutorial.md", "text")[-1], re.MULTILINE)[1]
    assert float(quoted) == pytest.approx(median.estimate.item(), abs=0.5)
    assert all((folder / name).exists() for name in ("preview.png", "powder.png", "objects.xlsx"))


@pytest.mark.slow
def test_the_examples_of_the_docstrings_and_the_reference_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["example_image.py", "cells.tif"])
    runpy.run_path(str(ROOT / "workflows/example_image.py"), run_name="__main__")
    for name in FUNCTIONS:
        names, text = {"ucanny_hpc": ucanny_hpc, "np": np}, getattr(ucanny_hpc, name).__doc__
        example, report = doctest.DocTestParser().get_doctest(text, names, name, None, 0), []
        failed, tried = doctest.DocTestRunner(verbose=False).run(example, out=report.append)
        assert tried and not failed, "".join([name, *report])
    (opening,) = blocks("python.md", "python")
    exec(opening, {})
    pyplot.close("all")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_parameter_is_in_the_help_and_the_reference(name):
    function = getattr(ucanny_hpc, name)
    parameters = list(inspect.signature(function).parameters)
    described = function.__doc__.partition("Args:")[2].partition(">>>")[0]
    assert re.findall(r"^ +\**(\w+): ", described, re.MULTILINE) == parameters
    reference = (ROOT / "docs/python.md").read_text("utf-8")
    listed = re.search(rf"^\| `{name}\((.*?)\)`", reference, re.MULTILINE)
    assert re.findall(r"\w+", listed[1]) == parameters


def test_the_help_of_run_shows_every_setting():
    shown = re.findall(r"^    (\w+)=", ucanny_hpc.run.__doc__, re.MULTILINE)
    assert shown == list(Settings.model_fields)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text("utf-8")):
            file, _, anchor = link.partition("#")
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []
