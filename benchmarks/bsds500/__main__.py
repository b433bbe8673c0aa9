"""Score Canny's filters on BSDS500, and print the tables of docs/filters.md.

    python -m benchmarks.bsds500 BSDS500/data OUTPUT [--workers N]

The data folder holds images/ and groundTruth/, each with val/ and test/. OUTPUT receives the
precision-recall curves and the counts, from which an interrupted run goes on.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from benchmarks.bsds500 import scores
from benchmarks.bsds500.search import Split, grid
from ucanny_hpc.execution.local import local_backend

INTERPOLATED = {"suppression": "interpolated"}
LAB = INTERPOLATED | {"colour": "lab", "threshold_scale": "absolute"}
BASELINE, IMPROVED, TUNED = "gaussian-derivative", "adate", "Lab, tuned on val"
GREY = {
    BASELINE: INTERPOLATED | {"filter": "gaussian-derivative"},
    IMPROVED: INTERPOLATED | {"filter": "adate"},
    "adate-centred": INTERPOLATED | {"filter": "adate-centred"},
    "gaussian-sobel": {},
}
AUTHORS = {"sigma": 3.25, "low": 0.125, "high": 0.25}  # of the test that they publish
# Sigmas, high thresholds, and low over high.
GREY_GRID = (1.5, 2.25, 2.75, 3.25, 4.5), (0.15, 0.21, 0.27, 0.33, 0.4, 0.5), (0.4, 0.7)
LAB_GRID = (2.25, 2.5, 2.75, 3), (2.3, 2.6, 2.9, 3.2, 3.6), (0.4, 0.6)
CURVE = np.array([0.2, 0.35, 0.5, 0.7, 0.85, 1, 1.15, 1.35, 1.6, 2, 2.6])


def tune(val):
    """Return the colour setting that is best on val."""
    names = IMPROVED, "adate-centred"
    points = [point for name in names for point in grid(LAB | {"filter": name}, *LAB_GRID)]
    return points[scores.best_setting(val.counts(points))]


def curve(test, point):
    """Return recall and precision as both thresholds are scaled together."""
    highs = [round(float(factor * point["high"]), 4) for factor in CURVE]
    if point.get("threshold_scale") != "absolute":
        highs = [high for high in highs if high < 1]
    points = grid(point, [point["sigma"]], highs, [point["low"] / point["high"]])
    return scores.recall_and_precision(test.counts(points).sum(axis=0))


def plot(curves, path):
    figure = Figure(figsize=(5.5, 5.5), layout="constrained")
    ax = figure.add_subplot(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1))
    recall, precision = np.meshgrid(*[np.linspace(0.01, 1, 100)] * 2)
    f_measure = 2 * recall * precision / (recall + precision)
    levels = ax.contour(recall, precision, f_measure, (0.4, 0.5, 0.6, 0.7), colors="0.85")
    ax.clabel(levels, fmt="F = %.1f", colors="0.5", fontsize=8)
    for name, points in curves.items():
        ax.plot(*points, marker=".", label=name)
    ax.set_title("BSDS500 test images")
    ax.legend(loc="lower left")
    figure.savefig(path, dpi=130)


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def describe(point):
    return ", ".join(f"{point[name]:g}" for name in ("sigma", "low", "high"))


def print_gain(name, own, baseline):
    """Test the difference between two detectors' F, image by image."""
    own, baseline = scores.f_measure(own), scores.f_measure(baseline)
    p_values = (test(own, baseline).pvalue for test in (stats.ttest_rel, stats.wilcoxon))
    print_row(name, f"{np.mean(own - baseline):+.4f}", *(f"{p:.1e}" for p in p_values))


def evaluate(data, output, client):
    """Run the benchmark on any Dask client whose workers see `data` and this package."""
    val, test = (Split(data, name, client, output / "counts") for name in ("val", "test"))
    tuned = tune(val)
    print(f"Tuned on val: {tuned}\n")
    grids = {name: grid(fixed, *GREY_GRID) for name, fixed in GREY.items()}
    grids[TUNED] = grid(tuned, *LAB_GRID)
    beforehand = {name: fixed | AUTHORS for name, fixed in GREY.items()} | {TUNED: tuned}

    print_row("Detector", "F, constants fixed", "ODS", "at sigma, low, high", "OIS")
    print_row(*["---"] * 5)
    fixed, searched, curves = {}, {}, {}
    for name, points in grids.items():
        counts = test.counts(points)
        best = scores.best_setting(counts)
        fixed[name], searched[name] = test.counts([beforehand[name]])[:, 0], counts[:, best]
        pooled = scores.f_measure(fixed[name].sum(axis=0)), scores.ods(counts), scores.ois(counts)
        f_fixed, ods, ois = (f"{value:.4f}" for value in pooled)
        print_row(name, f_fixed, ods, describe(points[best]), ois)
        curves[name] = curve(test, tuned if name == TUNED else points[best])
    plot(curves, output / "precision-recall.png")

    print()
    print_row(f"Against {BASELINE}", "Mean gain in an image's F", "p, paired t", "p, Wilcoxon")
    print_row(*["---"] * 4)
    for name in [name for name in grids if name != BASELINE]:
        for constants, counts in ("fixed", fixed), ("ODS", searched):
            print_gain(f"{name}, {constants} constants", counts[name], counts[BASELINE])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--workers", type=int, help="cores to use; by default all")
    options = parser.parse_args()
    with local_backend(options.workers) as backend:
        evaluate(options.data, options.output, backend.client)


if __name__ == "__main__":
    main()
