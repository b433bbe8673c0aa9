"""Do equal things agree within their u? Prints the table of real images in docs/validation.md.

    python workflows/repeats.py --scans STACK ... --dots IMAGE ... [--samples 200]

A stack's frames show the same objects, which may move a little. An image's dots are equal but for a
smooth trend across it.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import xarray as xr

import ucanny_hpc

COLUMNS = ("centroid_y", "centroid_x", "estimate", "u", "lower", "upper", "u_random")
FURTHEST = 4  # pixels that an object moves between frames


def measure(path: str, samples: int, **settings: object) -> list[np.ndarray]:
    """Return the COLUMNS of each frame's whole, outermost objects."""
    with tempfile.TemporaryDirectory() as folder:
        given = {"samples": samples, "measures": "area", "keep_labels": 0, **settings}
        results = ucanny_hpc.run(path, Path(folder, "a.zarr"), quiet=True, **given)
        cases = results.children.values() if isinstance(results, xr.DataTree) else [results]
        tables = [case.ucanny.summary().to_dataframe() for case in cases]
    return [
        t.query("parent_layer == 0 and upper > lower")[list(COLUMNS)].to_numpy() for t in tables
    ]


def follow(frames: list[np.ndarray]) -> list[np.ndarray]:
    """Return the rows of each object that every frame has."""
    tracks = [[row] for row in frames[0]]
    for frame in frames[1:]:
        distances = [np.hypot(*(frame[:, :2] - track[-1][:2]).T) for track in tracks]
        pairs = zip(tracks, distances, strict=True)
        tracks = [[*t, frame[d.argmin()]] for t, d in pairs if d.min(initial=np.inf) < FURTHEST]
    return [np.array(track) for track in tracks]


def trend(rows: np.ndarray) -> np.ndarray:
    y, x = ((rows[:, :2] - rows[:, :2].mean(axis=0)) / rows[:, :2].std(axis=0)).T
    terms = np.polynomial.polynomial.polyvander2d(y, x, (2, 2))
    return terms @ np.linalg.lstsq(terms, rows[:, 2])[0]


def report(path: str, objects: int, rows: np.ndarray, expected: np.ndarray) -> None:
    _, _, estimate, u, lower, upper, random = rows.T
    held = np.mean((lower <= expected) & (expected <= upper))
    shares = (np.median(part / estimate) for part in (u, random, 1.48 * abs(estimate - expected)))
    cells = [Path(path).name, f"{objects}", f"{len(rows)}", *(f"{s:.2%}" for s in shares)]
    print(f"| {' | '.join(cells)} | {held:.1%} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scans", nargs="+", default=[])
    parser.add_argument("--dots", nargs="+", default=[])
    parser.add_argument("--samples", type=int, default=200)
    options = parser.parse_args()
    print("| Images | Objects | Intervals | Median u | `u_random` | Scatter | Hold the mean |")
    print("|---" * 7 + "|")
    for path in options.scans:
        tracks = follow(measure(path, options.samples, frame="all"))
        means = np.concatenate([np.full(len(track), track[:, 2].mean()) for track in tracks])
        report(path, len(tracks), np.concatenate(tracks), means)
    for path in options.dots:
        (rows,) = measure(path, options.samples)
        report(path, len(rows), rows, trend(rows))


if __name__ == "__main__":
    main()
