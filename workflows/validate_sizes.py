"""How often the intervals of `sizes` hold a material's true figures, over simulated specimens.

    python workflows/validate_sizes.py [--specimens 300]

A specimen is ten images of discs with lognormal diameters, some cut by the frame. Each is run with
automatic settings and pooled. Specimens come in pairs of one material under one calibration, which
is wrong by a draw of 1%. Exits with 1 if a limit is missed.
"""

import argparse
import math
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import lognorm

import ucanny_hpc
from ucanny_hpc.images import phantoms

SIDE, IMAGES, MEAN_OBJECTS, GAP = 160, 10, 14, 5  # in pixels, and for each image
MEDIAN, LOG_SD = 16, 0.25  # of the diameters, in micrometres
PIXEL_SIZE, CALIBRATION_U = 1.0, 0.01
CONTRAST, NOISE, BLUR = 100, 4, 0.7
SETTINGS = {
    **{"pixel_size": f"{PIXEL_SIZE} um", "pixel_size_uncertainty": CALIBRATION_U},
    **{"samples": 20, "batch_size": 20, "keep_labels": 0, "measures": "area"},
    **{"workers": 1, "quiet": True},
}
REQUIRED, COVERAGE_LIMITS, MOST_CALLED_DIFFERENT = ("mean", "d10", "d50", "d90"), (0.92, 0.98), 0.08


def true_figures(weight: str) -> dict[str, float]:
    # By volume, a lognormal keeps its width and moves (Hatch and Choate).
    median = MEDIAN * math.exp(3 * LOG_SD**2 * (weight == "volume"))
    sizes = lognorm(LOG_SD, scale=median)
    return {
        "count": IMAGES * MEAN_OBJECTS,
        "mean": sizes.mean(),
        "sd": sizes.std(),
        **{f"d{percent}": sizes.ppf(percent / 100) for percent in (10, 50, 90)},
        "geometric_mean": median,
        "geometric_sd": math.exp(LOG_SD),
        f"below {MEDIAN} um": sizes.cdf(MEDIAN),
    }


def draw_image(rng: np.random.Generator, pixel_size: float) -> np.ndarray:
    """A window on discs that lie apart on a torus, so that the frame favours no size."""
    period = 1.5 * SIDE
    number = rng.poisson(MEAN_OBJECTS * (period / SIDE) ** 2)
    radii = np.sort(rng.lognormal(math.log(MEDIAN / 2 / pixel_size), LOG_SD, number))[::-1]
    centres = np.empty((number, 2))
    for index, radius in enumerate(radii):
        while True:
            centres[index] = rng.uniform(0, period, 2)
            offsets = (centres[:index] - centres[index] + period / 2) % period - period / 2
            if np.all(np.hypot(*offsets.T) > radii[:index] + radius + GAP):
                break
    centres -= (period - SIDE) / 2
    seen = np.all(np.abs(centres - SIDE / 2) < SIDE / 2 + radii[:, None], axis=1)
    discs = map(phantoms.smooth_shape, centres[seen], radii[seen])
    image = CONTRAST * phantoms.render((SIDE, SIDE), list(discs), BLUR)
    return (image + rng.normal(0, NOISE, image.shape)).astype(np.float32)


def measure_pair(seed: int, folder: Path) -> tuple[list[dict], bool]:
    """Return how each figure of two equal specimens did, and whether they were called different."""
    rng = np.random.default_rng(seed)
    pixel_size = PIXEL_SIZE * rng.normal(1, CALIBRATION_U)
    stores = [
        ucanny_hpc.run(
            [draw_image(rng, pixel_size) for _ in range(IMAGES)],
            folder / name,
            seed=seed,
            **SETTINGS,
        )
        for name in "ab"
    ]
    records = []
    for weight in ("volume", "number"):
        table = ucanny_hpc.sizes(*stores, weight=weight, below=MEDIAN).to_dataframe()
        truth = true_figures(weight)
        for row in table[table.group.isin(["a", "b"]) & table.quantity.isin(truth)].itertuples():
            records.append(
                {
                    "weight": weight,
                    "quantity": row.quantity,
                    "coverage": row.lower <= truth[row.quantity] <= row.upper,
                    "bias": row.estimate / truth[row.quantity] - 1,
                    "u": row.u / truth[row.quantity],
                }
            )
    return records, bool((table.verdict == "different").any())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--specimens", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    records, different = [], []
    for pair in range(options.specimens // 2):
        with tempfile.TemporaryDirectory() as folder:
            own, called_different = measure_pair(options.seed + pair, Path(folder))
        records += own
        different.append(called_different)
    means = pd.DataFrame(records).groupby(["weight", "quantity"], sort=False).mean()
    print(means.to_string(float_format="{:.1%}".format))
    print(f"Called different: {sum(different)} of {len(different)} pairs")
    covered = means.loc["number"].loc[list(REQUIRED), "coverage"].between(*COVERAGE_LIMITS)
    sys.exit(int(not covered.all() or np.mean(different) > MOST_CALLED_DIFFERENT))


if __name__ == "__main__":
    main()
