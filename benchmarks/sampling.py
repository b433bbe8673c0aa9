"""Measure the figures of docs/statistics.md, from runs with many seeds."""

import tempfile
from pathlib import Path

import numpy as np
import xarray as xr

import ucanny_hpc
from ucanny_hpc.images.phantoms import render, smooth_shape
from ucanny_hpc.stats.stopping import numerical_tolerance

IMAGE = 30 + 170 * render((40, 40), [smooth_shape((19.3, 19.6), 12, aspect=1.2)], blur=1)
STUDY = {
    "noise": 5,
    "noise_correlation": 0,
    "sigma": "1.2:2.5",
    "low": "0.1:0.2",
    "high": "0.3:0.5",
    "bridge": 0,
    "pixel_size_uncertainty": "0.15%",
    "keep_labels": 0,
    "overwrite": True,
    "quiet": True,
}
FIGURES = ["estimate", "u", "lower", "upper"]
REPEATS = 100


def summaries(store: Path, seeds: range, **settings: object) -> xr.Dataset:
    runs = (ucanny_hpc.run(IMAGE, store, seed=seed, **STUDY | settings) for seed in seeds)
    return xr.concat([run.ucanny.summary()[[*FIGURES, "sample_count"]] for run in runs], "seed")


def compare_samplers(store: Path) -> None:
    for scale in ("0.15%", "2%"):
        for sampler in ("random", "lhs", "sobol"):
            settings = {"samples": 1024, "batch_size": 128, "pixel_size_uncertainty": scale}
            runs = summaries(store, range(REPEATS), sampler=sampler, **settings)
            errors = 100 * runs.std("seed", ddof=1) / runs["u"].mean()
            text = ", ".join(f"{name} {errors[name].item():.2g}" for name in FIGURES)
            print(f"Scale {scale}, {sampler}: scatter in % of u: {text}")


def check_digits(store: Path) -> None:
    truth = summaries(store, range(REPEATS, REPEATS + 1), samples=2_000_000).squeeze()
    runs = summaries(store, range(REPEATS), digits=2)
    within = abs(runs - truth) <= numerical_tolerance(truth["u"], 2)
    text = ", ".join(f"{name} {within[name].mean().item():.0%}" for name in FIGURES)
    counts = np.percentile(runs["sample_count"], [0, 50, 100]).astype(int)
    print(f"digits = 2, u = {truth['u'].item():.2f}: samples {counts}; within tolerance: {text}")


def check_budget(store: Path) -> None:
    truth = ucanny_hpc.budget(IMAGE, store, seed=REPEATS, samples=100_000, **STUDY)
    runs = xr.concat(
        [ucanny_hpc.budget(IMAGE, store, seed=seed, **STUDY) for seed in range(REPEATS)], "seed"
    )
    for index in ("first_order", "total"):
        lower, upper, true = runs[f"{index}_lower"], runs[f"{index}_upper"], truth[index]
        held = ((lower <= true) & (true <= upper)).where(true > 0.01).mean().item()
        widest = (upper - lower).mean("seed").max().item() / 2
        print(f"{index} {true.values.round(3)}: held {held:.0%}, half-width up to {widest:.3f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for measure in (compare_samplers, check_digits, check_budget):
            measure(Path(folder) / "study.zarr")
