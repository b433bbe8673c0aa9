"""What the report's canvases show, read back from them."""

import base64
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from drawn_runs import normal_areas, write_run
from PIL import Image
from scipy import ndimage
from small_runs import run

import ucanny_hpc
from ucanny_hpc.display.report import pictures
from ucanny_hpc.display.report.outlines import STEPS_IN_A_PIXEL, drawn_outlines
from ucanny_hpc.images import phantoms
from ucanny_hpc.results import shapes

CENTRES, RADIUS = [(24, 28), (30, 66)], 12


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    image = 100 * phantoms.render((56, 96), [phantoms.smooth_shape(c, RADIUS) for c in CENTRES], 1)
    folder = tmp_path_factory.mktemp("discs") / "run.zarr"
    settings = {"noise": 25, "samples": 40, "pixel_size": "0.5 um", "objects": image > 50}
    return run(image, folder, crop="2:54,6:92", **settings)


def view(page):
    """The image's x and y at the canvas's corner, and the scale, once they are drawn."""
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    found = json.loads(page.locator(".viewer").first.get_attribute("data-view"))
    return np.array([found["x"], found["y"]]), found["scale"]


def canvas(page, name):
    view(page)
    address = page.locator(f"canvas.{name}").first.evaluate("canvas => canvas.toDataURL()")
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))), int)


def on_screen(page, point):
    (corner, scale), box = view(page), page.locator(".viewer").bounding_box()
    return ((point - corner) * scale + (box["x"], box["y"])).tolist()


def test_the_outlines_are_the_measured_ones(measured):
    summary = measured.ucanny.summary()
    drawn = drawn_outlines(measured, summary)
    for outline, (ring,) in zip(drawn, shapes.polygons(measured).values(), strict=True):
        points = np.cumsum(np.reshape(outline["rings"][0], (-1, 2)), axis=0) / STEPS_IN_A_PIXEL
        np.testing.assert_allclose(points, ring, atol=0.0051)


def test_a_click_selects_and_the_band_is_the_interval_of_the_radius(visit, measured):
    page, centre = visit(measured), np.array(CENTRES[1][::-1])
    page.mouse.click(*on_screen(page, centre))
    assert page.inner_text(".selection h3").startswith("Object 2:")
    page.mouse.move(*on_screen(page, centre - (RADIUS, 0)))
    page.mouse.wheel(0, -3000)
    page.locator(".viewer.zoomed").wait_for()
    (corner, scale), overlay = view(page), canvas(page, "overlay")
    across = np.flatnonzero(overlay[round((centre[1] - corner[1]) * scale), :, 3])
    row = measured.ucanny.summary("diameter").sel(layer=2)
    in_pixels = [row[name].item() / 0.5 / 2 for name in ("lower", "estimate", "upper")]
    assert scale == 64 and centre[0] - corner[0] - across.mean() / scale == pytest.approx(
        in_pixels[1], abs=0.15
    )
    assert across.size / scale == pytest.approx(in_pixels[2] - in_pixels[0], rel=0.15)


def test_the_scale_bar_follows_zoom_and_a_drag_pans(visit, measured):
    page = visit(measured)
    for key in "0+++":
        page.keyboard.press(key)
        _, scale = view(page)
        length, units = page.inner_text(".scale-bar").split()
        width = page.locator(".scale-bar").bounding_box()["width"]
        assert units == "µm" and width == pytest.approx(float(length) / 0.5 * scale, abs=0.1)
    before, scale = view(page)
    page.mouse.move(300, 400)
    page.mouse.down()
    page.mouse.move(400, 350, steps=3)
    page.mouse.up()
    np.testing.assert_allclose((before - view(page)[0]) * scale, (100, -50), atol=0.01)


def test_the_edge_profile_stands_beside_its_model(visit, measured):
    page = visit(measured)
    seen = measured.edge_profile.sel(layer=1).dropna("depth").values
    heights = page.locator("circle.seen").evaluate_all("all => all.map(c => c.cy.baseVal.value)")
    assert np.corrcoef(seen, heights)[0, 1] < -0.9999
    assert page.locator("path.fit").get_attribute("d").count("L") > 5
    assert page.locator("text.fit").text_content().startswith("model: a ")


def test_labels_appear_on_zooming_and_never_touch_an_outline(visit, tmp_path):
    page = visit(write_run(tmp_path / "run.zarr", normal_areas([64] * 400, [1] * 400, 20)))
    labelled = []
    for _ in range(4):
        page.keyboard.press("+")  # which leaves the selection's white brackets behind
        red, _, blue, alpha = np.moveaxis(canvas(page, "overlay"), 2, 0)
        lettering, outline = (blue > 200) & (alpha > 200), (red - blue > 80) & (alpha > 50)
        assert outline.any() and not (ndimage.binary_dilation(lettering) & outline).any()
        labelled.append(lettering.any())
    page.keyboard.press("0")
    assert labelled[1] and not (canvas(page, "overlay")[100:, :, 2] > 200).any()


def test_a_wide_image_shows_each_pixel_in_its_place(visit, tmp_path):
    labels = np.zeros((40, 4200), np.int32)
    labels[18:23, 4101:4106], labels[20, 4103] = 1, 0
    page = visit(write_run(tmp_path / "run.zarr", normal_areas([25], [1], 20), labels=labels))
    page.keyboard.press("z")
    (corner, scale), picture = view(page), canvas(page, "picture")[..., 0]
    assert scale > 8
    for inset in (-0.35, 0.35):
        x = ((np.arange(4099, 4108) + inset - corner[0]) * scale).astype(int)
        y = ((np.arange(16, 25) + inset - corner[1]) * scale).astype(int)
        np.testing.assert_array_equal(picture[np.ix_(y, x)], 255 * labels[16:25, 4099:4108])


def test_a_store_of_format_1_is_shown_with_its_figures(visit, tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "store/format-1.zip", tmp_path / "old")
    page = visit(ucanny_hpc.open(tmp_path / "old"))
    page.locator(".thumbnails a").first.click()
    assert (
        page.locator("#case-1 h3:not(:empty)")
        .inner_text()
        .startswith("Object 1: 113.0 µm², u = 1.2")
    )
    assert canvas(page, "overlay").any() and "no measured outlines" in page.inner_text("#case-1")


@pytest.mark.parametrize(
    ("limit", "caveat"), [("MOST_LOSSLESS_PIXELS", "as JPEG"), ("LONGEST_SIDE", "thinned to 40")]
)
def test_a_picture_past_a_limit_says_so_and_stays_in_place(
    visit, measured, monkeypatch, limit, caveat
):
    monkeypatch.setattr(pictures, limit, 40)
    page = visit(measured)
    (corner, scale), picture = view(page), canvas(page, "picture")[..., 0]
    discs = ndimage.label(picture > 128)[0]
    centres = np.array(ndimage.center_of_mass(discs > 0, discs, [1, 2])) + 0.5
    np.testing.assert_allclose(centres / scale + corner[::-1], CENTRES, atol=0.5)
    assert caveat in page.inner_text("main")


def test_a_pinch_zooms(visit, measured):
    page = visit(measured, (390, 800))
    (_, before), box = view(page), page.locator(".viewer").bounding_box()
    touch = page.context.new_cdp_session(page)
    for kind, apart in [("touchStart", 30), *(("touchMove", apart) for apart in (50, 70, 90))]:
        fingers = [{"x": 195 + side * apart, "y": box["y"] + 150} for side in (-1, 1)]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert view(page)[1] == pytest.approx(3 * before, rel=0.01)
