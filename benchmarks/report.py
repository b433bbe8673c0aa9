"""Time a report of 20,000 objects in Chromium, without a GPU: opening it, and zooming.

    python benchmarks/report.py FOLDER

The store's samples are drawn, not computed. Exits with 1 if a limit is missed.
"""

import argparse
import shutil
import sys
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from drawn_runs import normal_areas, write_run

import ucanny_hpc

OBJECTS, REPEATS = 20_000, 3
MOST_OPENING_SECONDS, MOST_FRAME_MS = 3, 50
PAINTED = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
# One turn of the wheel in each frame, from the whole image down to single pixels and back, with
# pauses in which every outline in view is drawn again.
ZOOM = """async () => {
  const viewer = document.querySelector(".viewer"), frames = [];
  for (let step = 0, last = await new Promise(requestAnimationFrame); step < 240; step++) {
    const turn = { deltaY: step < 120 ? -40 : 40, clientX: 400, clientY: 400, cancelable: true };
    if (step % 24 < 12) viewer.dispatchEvent(new WheelEvent("wheel", turn));
    if (step === 119 && JSON.parse(viewer.dataset.view).scale < 10) throw Error("It did not zoom.");
    frames.push(-last + (last = await new Promise(requestAnimationFrame)));
  }
  return frames;
}"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    store, report = folder / "crowd.zarr", folder / "crowd.html"
    if not store.exists():
        areas = np.random.default_rng(0).uniform(40, 90, OBJECTS)
        write_run(store, normal_areas(areas, areas / 50, 400), keep_labels=0)
    start = time.process_time()
    ucanny_hpc.open(store).ucanny.report(report)
    writing = time.process_time() - start

    openings, frames = [], []
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium") or shutil.which("chromium-browser")
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        for _ in range(REPEATS):
            page = browser.new_page(viewport={"width": 1440, "height": 900}, offline=True)
            start = time.perf_counter()
            page.goto(report.as_uri())
            page.evaluate(PAINTED)
            openings.append(time.perf_counter() - start)
            frames += page.evaluate(ZOOM)
            page.close()
    opening, (median, slow, worst) = np.median(openings), np.percentile(frames, [50, 95, 100])
    print("| Objects | MB | Writing, CPU s | Opening, s | Frame, ms: median | 95% | Worst |")
    print("|---" * 7 + "|")
    print(
        f"| {OBJECTS:,} | {report.stat().st_size / 1e6:.0f} | {writing:.1f} | {opening:.1f} "
        f"| {median:.0f} | {slow:.0f} | {worst:.0f} |"
    )
    sys.exit(int(opening > MOST_OPENING_SECONDS or slow > MOST_FRAME_MS))


if __name__ == "__main__":
    main()
