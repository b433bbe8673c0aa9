import os
import shutil

import numpy as np
import pytest
from drawn_runs import normal_areas, write_run, write_sweep
from playwright.sync_api import sync_playwright
from small_runs import run

from ucanny_hpc.display.report import page as report_page
from ucanny_hpc.display.report.methods import methods
from ucanny_hpc.errors import InputError

QUIET_BROWSER = ["--disable-gpu", "--disable-quic"]
MARKUP = "<img src=x onerror=alert(1)>'\"&{{7*7}}$<script>.png"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        required = os.environ.get("UCANNY_REQUIRE_BROWSER") == "1"
        (pytest.fail if required else pytest.skip)("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET_BROWSER)


@pytest.fixture
def visit(browser, tmp_path):
    """Open a report, and afterwards check that it asked for nothing else and logged no error."""
    file, requests, problems = tmp_path / "report.html", [], []
    # The page's own policy would block a request before it could be seen here.
    context = browser.new_context(bypass_csp=True, offline=True)
    strict = browser.new_context(offline=True)
    context.on("request", lambda request: requests.append(request.url))
    strict.on("console", lambda message: problems.append(message.text))
    strict.on("weberror", lambda error: problems.append(error.error))

    def visit(results, **options):
        results.ucanny.report(file, **options)
        context.new_page().goto(file.as_uri())
        page = strict.new_page()
        page.goto(file.as_uri())
        return page

    yield visit
    context.close()
    strict.close()
    assert [url for url in requests if not url.startswith("data:")] == [file.as_uri()]
    assert problems == []


def test_a_click_sorts_by_number_with_blanks_last(visit, varied):
    page = visit(varied)
    estimates = varied.ucanny.summary().estimate.to_pandas().dropna().sort_values()
    ascending = [str(layer) for layer in estimates.index]
    layers = page.locator(".layers tbody td:first-child")
    assert layers.all_inner_texts() == [str(layer) for layer in range(1, 13)]
    page.get_by_role("button", name="Estimate").click()
    assert layers.all_inner_texts() == [*ascending, "3", "4"]
    page.get_by_role("button", name="Estimate").click()
    assert layers.all_inner_texts() == [*ascending[::-1], "3", "4"]


def test_a_click_on_an_outline_shows_its_distribution_and_flag(visit, varied):
    page = visit(varied)
    page.locator('.map [data-layer="2"]').click()
    text = page.locator(".detail").inner_text()
    assert text.startswith("Layer 2: 85.0")
    assert "80% matched, 20% merged" in text and "merges with a neighbour" in text
    merged = page.locator(".detail rect.merged title").all_text_contents()
    assert sum(map(int, merged)) == 200

    whole = page.locator(".map").get_attribute("viewBox")
    page.get_by_label("Zoom").check()
    assert page.locator(".map").get_attribute("viewBox") != whole
    page.locator('.layers [data-layer="3"]').click()
    assert "cuts it" in page.locator(".detail").inner_text()


def test_names_stay_text_and_folders_stay_private(visit, tmp_path):
    cases = {
        "a": ({"image": f"/home/private/{MARKUP}"}, normal_areas([9], [1], 50)),
        "b": ({"image": "/home/private/b.png"}, np.empty((50, 0))),
        "c": ({"image": "/home/private/c.png"}, None),
    }
    failed = {"c": f"/home/private/c.png holds {MARKUP}"}
    page = visit(write_sweep(tmp_path / "sweep.zarr", cases, failed=failed))
    assert page.locator(".overview td.text").all_inner_texts() == [MARKUP, "b.png"]
    assert f"Case c failed: c.png holds {MARKUP}" in page.locator(".notice").all_inner_texts()
    assert page.locator("script").count() == 1
    assert "private" not in page.content()


def test_a_large_sweep_lists_every_case_and_details_the_first(visit, sweep, monkeypatch):
    monkeypatch.setattr(report_page, "MOST_DETAILED_LAYERS", 4)
    page = visit(sweep, measure="pixel_area")
    assert page.locator(".overview tbody tr").count() == 4
    assert page.locator("details").count() == 2
    page.locator(".overview a").last.click()
    assert page.locator("#case-2 .layers").is_visible()
    assert "ucanny report STORE/CASE" in page.inner_text("main")


@pytest.mark.parametrize(
    ("area", "unfinished", "notice"),
    [
        (np.empty((100, 0)), [], "No layers"),
        (np.full((5, 6), 64.0), [], "Too few samples"),
        (normal_areas([9], [1], 100), [0], "100 of 100 samples are missing"),
    ],
)
def test_what_is_lacking_is_said_first(visit, tmp_path, area, unfinished, notice):
    page = visit(write_run(tmp_path / "run.zarr", area, unfinished=unfinished))
    assert notice in page.locator("header + .notice").inner_text()


def test_methods_state_the_settings_and_cite_only_what_was_used(tmp_path):
    settings = {"pixel_size": "650 nm", "pixel_size_uncertainty": "1%", "sampler": "random"}
    data = write_run(tmp_path / "run.zarr", normal_areas([9], [1], 200), **settings)
    text, references = methods(data, data.ucanny.summary("pixel_area", interval="shortest"))
    for phrase in ("uniform from 1 to 2", "200 samples", "0.65 µm", "of 1%", "shortest 95%"):
        assert phrase in text
    assert "Canny's method [3]" in text and "[4]" not in text
    assert len(references) == 3 and references[2].startswith("J. Canny")


def test_methods_give_all_three_numbers_of_shot_noise(discs, tmp_path):
    data = run(discs, tmp_path / "run.zarr", noise="poisson(1.5, 3, 20)")
    text, _ = methods(data, data.ucanny.summary())
    assert "(gain 1.5, from grey level 20) and read noise (3 grey levels)" in text


def test_a_report_replaces_only_html(varied, tmp_path):
    image = tmp_path / "cells.tif"
    image.write_bytes(b"pixels")
    with pytest.raises(InputError, match=r"must end in \.html"):
        varied.ucanny.report(image)
    with pytest.raises(InputError, match="Cannot write"):
        varied.ucanny.report(image / "report.html")
    assert image.read_bytes() == b"pixels"
