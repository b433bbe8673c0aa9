import os
import shutil

import matplotlib
import numpy as np
import pytest
from drawn_runs import MATCHED, MERGED, OPEN, normal_areas, write_run, write_sweep
from playwright.sync_api import sync_playwright

matplotlib.use("agg")

QUIET_BROWSER = ["--disable-gpu", "--disable-quic"]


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

    def visit(results, size=(1440, 900), **options):
        results.ucanny.report(file, **options)
        context.new_page().goto(file.as_uri())
        page = strict.new_page()
        page.set_viewport_size({"width": size[0], "height": size[1]})
        page.goto(file.as_uri())
        return page

    yield visit
    context.close()
    strict.close()
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [file.as_uri()]
    assert problems == []


@pytest.fixture(scope="session")
def varied(tmp_path_factory):
    """Twelve layers. Layer 2 sometimes merges, 3 is cut, 4 is never found and 12 lies in 1."""
    status = np.full((1000, 12), MATCHED)
    status[::5, 1], status[:, 3] = MERGED, OPEN
    means = [900, 85, 50, 50, 1200, 9.5, 300, 410, 77, 640, 150, 20]
    area = normal_areas(means, np.sqrt(means) / 10)
    folder = tmp_path_factory.mktemp("varied") / "run.zarr"
    return write_run(folder, area, status=status, cut=[3], nested=True)


@pytest.fixture(scope="session")
def sweep(tmp_path_factory):
    cases = {
        f"{sigma}_{sampler}": (
            {"sigma": sigma, "sampler": sampler},
            normal_areas([100 * sigma + extra, 50], [1, 1], 200),
        )
        for sigma in (2, 1)
        for sampler, extra in (("lhs", 0), ("random", 10))
    }
    return write_sweep(tmp_path_factory.mktemp("sweep") / "sweep.zarr", cases)
