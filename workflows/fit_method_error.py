"""Fits the weights in ucanny_hpc/outlines/model_error.py, and prints them.

    python workflows/fit_method_error.py [--objects 400]

Each object's error is taken to be normal, with the variance of its samples plus the weighted terms.
The weights are the likeliest, with all conditions counting alike. No image is one of validate.py's.
Shapes are fitted given the area's weights as they stand, so paste those and run it again.
"""

import argparse
import zlib
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import edge_scenes
import layouts
import numpy as np
import phantom_conditions as phantoms
from scipy import optimize

from ucanny_hpc.finding.outlining import outline_guides
from ucanny_hpc.finding.user_objects import read_guides
from ucanny_hpc.images.phantoms import Shape
from ucanny_hpc.outlines import model_error
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.study.prepare import prepare
from ucanny_hpc.trials.runner import Trials

SEED, SAMPLES, MOST_IMAGES = 1001, 50, 120
FINEST = 0.003  # pixels: no error is smaller, though a convex shape's solidity is exact
SHAPE_MARGIN = 1.2  # lengths err by more in some conditions than the terms explain
GROUPS = ("small", "polygons", "neighbours")
Draw = Callable[[np.random.Generator], tuple[np.ndarray, list[Shape]]]


def mottled(
    condition: phantoms.Condition, rng: np.random.Generator
) -> tuple[np.ndarray, list[Shape]]:
    """Objects too thin for their texture to be seen apart from their edges."""
    image, shapes = phantoms.draw(condition, rng)
    ground = np.median(image)
    return ground + (image - ground) * layouts.mottle(rng, image.shape), shapes


def scenes() -> dict[str, Draw]:
    flat = [
        *phantoms.GUIDED,
        *(c for c in phantoms.CONDITIONS[9:] if c.group in ("smooth", *GROUPS)),
    ]
    return (
        {str(condition): partial(phantoms.draw, condition) for condition in flat}
        | {f"mottled {c}": partial(mottled, c) for c in flat if c.group in ("small", "rods")}
        | {name: partial(edge_scenes.draw, name) for name in edge_scenes.INSTRUMENTS}
        | {f"one of {n}": partial(edge_scenes.draw, n, per_side=1) for n in edge_scenes.ALONE}
    )


def observe(
    image: np.ndarray, shapes: list[Shape], rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Return, by measure, rows of: the error, the u that is known, and each term."""
    guides = phantoms.rough_guides(shapes, image.shape, rng)
    study = prepare(image, Settings(objects=guides, batch_size=SAMPLES))
    reference, own = study.reference, read_guides(study, study.settings, study.shape)[0]
    outlined = outline_guides(study, study.settings, own).corrected
    terms, first = outlined.terms, np.unique(outlined.polygons.owner, return_index=True)[1]
    exact = replace(reference, shape_u=0 * reference.shape_u)
    samples, rows = Trials(replace(study, reference=exact)).run(0, SAMPLES), {}
    for column, (name, truth) in enumerate(phantoms.true_measures(shapes).items(), -1):
        if name == "area":
            known = np.hypot(terms.known_area, terms.shared_area)
            weighted = [terms.area[n] for n in model_error.AREA_WEIGHTS]
        else:
            known = terms.known_position * model_error.LOCAL_WEIGHTS[column]
            weighted = [terms.shape[n] for n in model_error.SHAPE_WEIGHTS]
        scale = np.sqrt(reference.reference_area / np.pi) if name == "solidity" else 1
        values = samples[name] / (samples["method_factor"] if name == "area" else 1)
        error = (values.mean(axis=0) - truth[reference.ids - 1]) * scale
        # A Feret diameter's samples are skewed, so only those on the truth's side count.
        toward = np.maximum((values.mean(axis=0) - values) * np.sign(error), 0)
        spread = np.hypot(np.sqrt(2 * np.mean(toward**2, axis=0)) * scale, known[first])
        rows[name] = np.column_stack([error, spread, np.transpose(weighted)[first]])
    return rows


def gather(objects: int) -> dict[str, dict[str, np.ndarray]]:
    """Return the rows by measure, then by condition."""
    found: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    for condition, draw in scenes().items():
        rng, parts = np.random.default_rng([SEED, zlib.crc32(condition.encode())]), []
        while sum(len(part["area"]) for part in parts) < objects and len(parts) < MOST_IMAGES:
            parts.append(observe(*draw(rng), rng))
        for name in parts[0]:
            rows = np.concatenate([part[name] for part in parts])
            found[name][condition] = rows[np.isfinite(rows).all(axis=1)]
    return found


def fit(conditions: dict[str, np.ndarray], measure: str) -> np.ndarray:
    rows = np.concatenate(list(conditions.values()))
    rows[:, 0] *= 1 if measure == "area" else SHAPE_MARGIN
    shares = np.concatenate([np.full(len(own), 1 / len(own)) for own in conditions.values()])

    def surprise(weights: np.ndarray) -> float:
        variance = rows[:, 1] ** 2 + rows[:, 2:] ** 2 @ weights**2 + FINEST**2
        # Student's t with 30 degrees of freedom, so that one stray object does not set a weight.
        return shares @ (np.log(variance) + 31 * np.log1p(rows[:, 0] ** 2 / (28 * variance)))

    return np.abs(optimize.minimize(surprise, np.full(rows.shape[1] - 2, 0.1)).x)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, default=400, help="at least, in each condition")
    found = gather(parser.parse_args().objects)
    area, *shapes = (
        [float(f"{weight:.2g}") * (weight > 3e-4) for weight in fit(rows, name).tolist()]
        for name, rows in found.items()
    )
    print("AREA_WEIGHTS =", dict(zip(model_error.AREA_WEIGHTS, area, strict=True)))
    print(
        "SHAPE_WEIGHTS =",
        dict(zip(model_error.SHAPE_WEIGHTS, zip(*shapes, strict=True), strict=True)),
    )


if __name__ == "__main__":
    main()
