"""The report's words, tables, review and printing, in a browser."""

import io

import numpy as np
import pandas as pd
import pytest
from drawn_runs import normal_areas, write_run, write_sweep
from pypdf import PdfReader
from small_runs import run

import ucanny_hpc
from ucanny_hpc.display.report import sweep as report_sweep
from ucanny_hpc.display.report.methods import methods
from ucanny_hpc.errors import InputError
from ucanny_hpc.results.summary import FLAGS

MARKUP = "=<img src=x onerror=alert(1)>'\"&{{7*7}}$<script><!--.png"
PHONE = (390, 800)


def tiles(page):
    """The first screen's figures, by their titles."""
    texts = page.locator(".answer").first.locator("> div").all_inner_texts()
    return {title: rest for title, *rest in map(str.splitlines, texts)}


def download(page, button, folder):
    with page.expect_download() as started:
        page.get_by_role("button", name=button).first.click()
    started.value.save_as(file := folder / started.value.suggested_filename)
    return file


def selected(page):
    return page.locator(".selection h3").inner_text()


def in_sight(page, selector):
    box = page.locator(selector).first.bounding_box()
    return box["y"] >= 0 and box["y"] + box["height"] <= page.viewport_size["height"] + 1


def printed_pages(page):
    pages = PdfReader(io.BytesIO(page.pdf(format="A4"))).pages
    return [" ".join(each.extract_text().split()) for each in pages]


def test_the_first_screen_says_how_many_how_large_and_how_sure(visit, varied):
    page, summary = visit(varied), varied.ucanny.summary()
    shown = tiles(page)
    assert shown["Objects measured"] == ["10", "1 more cut by the frame or mask"]
    assert shown["Flagged for a check"][0] == "2"
    median, units = shown["Median diameter, D50"][0].split()
    assert float(median) == pytest.approx(varied.d50.mean().item(), abs=0.01) and units == "µm"
    typical = float(shown["Typical uncertainty, u"][0].partition("%")[0])
    assert typical == pytest.approx(100 * (summary.u / summary.estimate).median().item(), rel=0.02)
    assert all(in_sight(page, part) for part in (".answer", ".viewer", ".selection"))
    headings = page.locator(".objects th:visible").all_inner_texts()
    assert headings[1:5] == ["Area (µm²)", "u (µm²)", "u (%)", "95% interval (µm²)"]
    assert "layer" not in page.inner_text("main").lower()


def test_a_click_sorts_by_number_with_blanks_last(visit, varied):
    page = visit(varied)
    estimates = varied.ucanny.summary().estimate.to_pandas().dropna().sort_values()
    ascending = [str(layer) for layer in estimates.index]
    layers = page.locator(".objects tbody td:first-child")
    assert layers.all_inner_texts() == [str(layer) for layer in range(1, 13)]
    page.get_by_role("button", name="Area").click()
    assert layers.all_inner_texts() == [*ascending, "3", "4"]
    page.get_by_role("button", name="Area").click()
    assert layers.all_inner_texts() == [*ascending[::-1], "3", "4"]


def test_a_row_shows_its_distribution_and_flag(visit, varied):
    page = visit(varied)
    page.locator(".objects tbody tr").nth(1).click()
    assert selected(page).startswith("Object 2: 85.0")
    text = page.inner_text(".selection p")
    assert "Found in 80% of samples, merged in 20%" in text and FLAGS["merges"][1:] in text
    assert sum(map(int, page.locator(".charts rect.merged title").all_text_contents())) == 200
    page.locator(".objects tbody tr").nth(2).click()
    assert selected(page) == "Object 3: not measured" and "cuts it" in page.inner_text(".selection")


def test_a_histogram_holds_its_farthest_sample(visit, tmp_path):
    area = normal_areas([100], [1])
    area[0] = 160
    page = visit(write_run(tmp_path / "run.zarr", area))
    assert sum(map(int, page.locator(".charts rect title").all_text_contents())) == 1000
    assert page.locator(".charts rect").last.bounding_box()["height"] >= 1.9


def test_keys_and_clicks_make_the_review_that_sizes_takes(visit, varied, tmp_path):
    page, seen = visit(varied), []
    for key in "nnnp":
        page.keyboard.press(key)
        seen.append(selected(page).partition(":")[0])
    assert seen == ["Object 4", "Object 2", "Object 4", "Object 2"]
    page.keyboard.press("x")
    for row in (4, 6, 6):
        page.locator(".objects tbody tr").nth(row).click()
        page.locator(".reject").click()
    assert page.locator("tr.rejected td:first-child").all_inner_texts() == ["2", "5"]
    assert page.inner_text(".rejections") == "2 rejected, not yet saved."

    review = download(page, "Save review", tmp_path)
    sizes = varied.ucanny.sizes(review=review).estimate
    assert sizes.sel(quantity="left out: rejected in review") == 2
    assert sizes.sel(quantity="mean") == varied.ucanny.sizes(
        keep="layer != 2 and layer != 5"
    ).estimate.sel(quantity="mean")

    table, summary = pd.read_csv(download(page, "Download", tmp_path)), varied.ucanny.summary()
    for column in ("layer", "estimate", "u", "lower", "upper", "detection"):
        np.testing.assert_allclose(table[column], summary[column], rtol=1e-7)
    assert table.layer[table.left_out.notna()].tolist() == [2, 5]


def test_the_table_is_one_tab_stop_and_arrows_cross_its_pages(visit, tmp_path):
    page = visit(write_run(tmp_path / "run.zarr", normal_areas([64] * 230, [1] * 230, 20)))
    for presses in range(20):  # noqa: B007
        page.keyboard.press("Tab")
        if page.locator(".save-review:focus").count():
            break
    assert presses < 15 and selected(page).startswith("Object 1:")
    page.locator(".objects tbody tr").last.click()
    page.keyboard.press("ArrowDown")
    assert selected(page).startswith("Object 201:")
    assert page.inner_text(".pager span") == "201 to 230 of 230"


@pytest.mark.parametrize("size", [PHONE, (900, 700), (1100, 700)])
def test_a_narrow_screen_keeps_the_result_in_sight_and_charts_legible(visit, varied, size):
    page = visit(varied, size)
    page.locator(".objects tbody tr").nth(10).click()
    assert selected(page).startswith("Object 11:") and in_sight(page, ".selection")
    page.locator(".viewer").scroll_into_view_if_needed()
    assert in_sight(page, ".selection")
    assert page.evaluate("document.documentElement.scrollWidth") <= size[0]
    assert page.locator(".scroll").evaluate("table => table.scrollWidth <= table.clientWidth")
    page.locator(".sizes .chart").wait_for()
    heights = page.locator(".chart text:not(:empty)").evaluate_all(
        "texts => texts.map(text => text.getBoundingClientRect().height)"
    )
    assert len(heights) > 10 and min(heights) >= 12


def test_paper_has_every_row_of_every_case_and_headings_on_each_page(visit, tmp_path):
    cases = {
        name: ({"seed": seed}, normal_areas([mean] * 210, [0] * 210, 20))
        for seed, (name, mean) in enumerate({"a": 7777, "b": 8888}.items())
    }
    page = visit(write_sweep(tmp_path / "sweep.zarr", cases))
    pages = printed_pages(page)
    for mean in (7777, 8888):
        with_rows = [text for text in pages if f"{mean} to {mean} 100" in text]
        assert sum(text.count(f"{mean} to {mean} 100") for text in with_rows) == 210
        assert len(with_rows) > 2 and all("Area (µm²) u (µm²)" in text for text in with_rows)
    assert page.locator("details[open]").count() == 0


def calibrated_sweep(folder, **cases):
    """Each case is one image's unit and the diameter of its six objects."""
    drawn = {
        name: (
            {"image": f"{name}.png"},
            normal_areas([np.pi * size**2 / 4] * 6, [size / 9] * 6, 50),
        )
        for name, (_, size) in cases.items()
    }
    own = {
        name: {"unit": unit, "image_hash": f"{number}" * 64}
        for number, (name, (unit, _)) in enumerate(cases.items())
    }
    return write_sweep(folder / "sweep.zarr", drawn, options=own)


def test_a_sweep_opens_on_the_specimen_in_one_unit(visit, tmp_path):
    tree = calibrated_sweep(tmp_path, a=("um", 6.6), b=("nm", 1325), c=("pixel", 3), d=("um", 2))
    page = visit(tree)
    pooled = ucanny_hpc.sizes(*(tree[name] for name in "abd"), pool=True).sel(quantity="d50")
    median, units = tiles(page)["Median diameter, D50"][0].split()
    assert float(median) == pytest.approx(pooled.estimate.item(), abs=0.1) and units == "µm"
    page.locator(".specimen .chart").wait_for()
    assert in_sight(page, ".specimen .chart") and "18 objects in 3" in page.inner_text(".specimen")
    assert "1 case with no pixel size" in page.inner_text(".notice")
    assert page.locator(".trends img").get_attribute("alt") == "Mean diameter by image"
    for order in ("bdac", "adbc"):
        page.get_by_role("button", name="D50 (µm)").click()
        names = page.locator(".overview td.text").all_inner_texts()
        assert names == [f"{name}.png" for name in order]


def test_images_without_a_pixel_size_are_not_ranked(visit, tmp_path):
    page = visit(calibrated_sweep(tmp_path, a=("pixel", 9), b=("pixel", 5)))
    assert "not ranked" in page.inner_text(".notice")
    assert "D50 (pixels)" in page.locator(".overview th:not(:has(button))").all_inner_texts()
    assert page.locator(".trends img").count() == 0


def test_a_thumbnail_counts_flags_and_opens_its_case(visit, tmp_path):
    cases = {
        name: ({"image": f"{name}.png"}, normal_areas([9] * 4, [0.1] * 4, 50)) for name in "ab"
    }
    options = {"b": {"cut": [1, 2], "image_hash": "1" * 64}}
    tree = write_sweep(tmp_path / "sweep.zarr", cases, options=options)
    page = visit(tree)
    assert page.locator(".thumbnails .flag").all_inner_texts() == ["2 cut"]
    page.locator(".thumbnails a").last.click()
    page.locator("#case-2 .objects tbody tr").last.click()
    page.keyboard.press("x")
    review = pd.read_csv(download(page, "Save review", tmp_path))
    assert review[["study", "layer"]].values.tolist() == [[f"s{tree['b'].study_hash[:12]}", 4]]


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
    assert page.locator("script:not([type='application/json'])").count() == 1
    assert "private" not in page.content()
    page.locator(".thumbnails a").first.click()
    assert pd.read_csv(download(page, "Download", tmp_path)).image.tolist() == [f"'{MARKUP}"]


def test_a_large_sweep_lists_every_case_and_details_the_first(visit, sweep, monkeypatch):
    monkeypatch.setattr(report_sweep, "MOST_DETAILED_LAYERS", 4)
    page = visit(sweep, measure="pixel_area")
    assert page.locator(".overview tbody tr").count() == page.locator(".thumbnails li").count() == 4
    assert page.locator("details").count() == 2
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


def test_methods_name_the_part_measured_and_the_automatic_choices(discs, tmp_path):
    options = {"channel": 1, "crop": "2:38,1:62", "sigma": "auto", "noise": "poisson(-2, 3, 255)"}
    data = run(np.dstack([discs] * 3), tmp_path / "run.zarr", **options)
    text, _ = methods(data, data.ucanny.summary())
    assert "channel 1, rows 2 to 37 and columns 1 to 61" in text
    assert "(gain 2, downwards from grey level 255)" in text
    assert "the blur" in text.partition("chose these from the image:")[2].partition(".")[0]
