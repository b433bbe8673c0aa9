"""How likely each proposal is to be a real object, and how well it is likely to fit it.

A perceptron with one hidden layer weighs the evidence. training/calibrate.py fits it.
"""

import functools
import json

import numpy as np
from scipy import sparse, special

from ucanny_hpc.finding.maps import WEIGHTS, log_radius
from ucanny_hpc.finding.pyramid import Scale

_REACH = 3  # scales are compared with this many on either side


def rate(scales: list[Scale]) -> tuple[np.ndarray, np.ndarray]:
    """Return the confidence and the expected overlap of every proposal, scale after scale."""
    if not any(len(scale.boxes) for scale in scales):
        return np.empty(0), np.empty(0)
    return apply(_perceptron(), evidence(scales))


@functools.cache
def _perceptron() -> dict[str, np.ndarray]:
    layers = json.loads((WEIGHTS / "confidence.json").read_text())
    return {name: np.array(values) for name, values in layers.items()}


def apply(layers: dict[str, np.ndarray], features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    hidden = np.tanh(features @ layers["hidden"] + layers["hidden_bias"])
    confidence, overlap = special.expit(hidden @ layers["output"] + layers["output_bias"]).T
    return confidence, overlap


def evidence(scales: list[Scale]) -> np.ndarray:
    """Return (proposal, feature): what it looks like, what other scales say, and its company."""
    looks = [np.column_stack(_looks(scale)) for scale in scales]
    agreement = np.concatenate(_agreement(scales))
    sharpness = np.concatenate([scale.sharpness for scale in scales])
    log_size = np.log2(np.concatenate([scale.diameters for scale in scales]))
    step = np.concatenate([_mean(scale, "rim_step", "free_rim") for scale in scales])
    level = np.concatenate([_mean(scale, "level") for scale in scales])
    trust = sharpness * agreement[:, 1] ** 2 + 1e-6

    def typical(values: np.ndarray, share: float = 0.5) -> float:
        weights = trust * 2 ** (log_size / 2)
        return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))

    relative_size = log_size - typical(log_size)
    company = np.broadcast_arrays(
        np.clip(relative_size, -3, 0),
        np.clip(relative_size, 0, 3),
        np.clip(log_size - typical(log_size, 0.15), -3, 0),
        np.clip(step * np.sign(typical(step)) / (abs(typical(step)) + 0.02), -1, 2),
        np.minimum(abs(level - typical(level)), 0.6),
        typical(trust),
        np.log1p(min(trust.sum(), 100)),
    )
    return np.column_stack([np.concatenate(looks), agreement, *company])


def _mean(scale: Scale, name: str, over: str = "area") -> np.ndarray:
    return scale.tallies[name] / np.maximum(scale.tallies[over], 1)


def _looks(scale: Scale) -> list[np.ndarray]:
    tallies, mean = scale.tallies, functools.partial(_mean, scale)
    area, rim = tallies["area"], tallies["free_rim"] + tallies["shared_rim"] + tallies["frame"]
    yy, xx = (mean(axis * 2) - mean(axis) ** 2 + 1 / 12 for axis in "yx")
    ellipse = np.sqrt(np.maximum(yy * xx - (mean("xy") - mean("y") * mean("x")) ** 2, 1e-3))
    spread = np.sqrt(np.maximum(mean("level_squared") - mean("level") ** 2, 0))
    contrast = mean("rim_step_size", "free_rim") + 0.01
    return [
        np.log2(area) / 2,
        np.clip(np.log2(area / scale.zoom**2) / 2, 0, 4),
        np.log(1.005 - mean("inside")),
        mean("core"),
        np.sqrt(mean("inner_contact")),
        log_radius(mean("size")) - np.log2(2 * area / rim),
        area / (4 * np.pi * ellipse),
        np.log((yy + xx) / ellipse),
        np.log(rim**2 / area),
        mean("rim_inside", "free_rim"),
        mean("beyond_inside", "free_rim"),
        mean("rim_core", "free_rim"),
        np.log(contrast),
        abs(mean("rim_step", "free_rim")) / contrast,
        np.log(spread / contrast + 0.1),
        tallies["shared_rim"] / rim,
        (tallies["shared_rim"] - tallies["rim_contact"]) / rim,
        tallies["frame"] / rim,
    ]


def _agreement(scales: list[Scale]) -> list[np.ndarray]:
    """For each scale: the three best overlaps elsewhere, then what finer and coarser scales see."""
    counts = [len(scale.boxes) for scale in scales]
    overlaps = [np.zeros((count, 2 * _REACH)) for count in counts]
    # Sums over the finer and the coarser scales: their number, overlap, cover and other objects.
    sides = [np.zeros((2, 4, count)) for count in counts]
    for fine in range(len(scales)):
        for gap, coarse in enumerate(range(fine + 1, min(fine + _REACH + 1, len(scales)))):
            seen = resampled(scales[fine].labels, scales[coarse].labels.shape)
            shared = shared_pixels(seen, scales[coarse].labels, counts[fine], counts[coarse])
            for own, other, side, table in (fine, coarse, 1, shared), (coarse, fine, 0, shared.T):
                best, cover, within = _compare(table, scales[other].sharpness)
                overlaps[own][:, side * _REACH + gap] = best
                sides[own][side] += [np.ones_like(best), best, cover, within]
    features = []
    for overlap, (finer, coarser) in zip(overlaps, sides, strict=True):
        means = [side[1:] / np.maximum(side[0], 1) for side in (finer, coarser)]
        ranked = -np.sort(-overlap, axis=1)[:, :4]
        features.append(np.column_stack([ranked, finer[0], coarser[0], *np.concatenate(means)]))
    return features


def _compare(shared: sparse.coo_array, sharpness: np.ndarray) -> np.ndarray:
    """Return each row's best IoU, its share in any column, and that in sure but unlike ones."""
    areas, other_areas = shared.sum(axis=1), shared.sum(axis=0)
    both = (shared.row > 0) & (shared.col > 0)
    row, column, pixels = shared.row[both], shared.col[both], shared.data[both]
    iou = pixels / (areas[row] + other_areas[column] - pixels)
    result = np.zeros((3, len(areas)))
    np.maximum.at(result[0], row, iou)
    np.add.at(result[1], row, pixels / areas[row])
    np.add.at(result[2], row, pixels / areas[row] * (iou < 0.5) * sharpness[column - 1])
    return result[:, 1:]


def resampled(labels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    rows, columns = (
        (2 * np.arange(new) + 1) * old // (2 * new)
        for old, new in zip(labels.shape, shape, strict=True)
    )
    return labels.take(rows, axis=0).take(columns, axis=1)


def shared_pixels(one: np.ndarray, other: np.ndarray, count: int, others: int) -> sparse.coo_array:
    """Return how many pixels each pair of labels shares, 0 included."""
    one, other = one.ravel(), other.ravel()
    starts = np.flatnonzero(np.r_[True, (one[1:] != one[:-1]) | (other[1:] != other[:-1])])
    runs = np.diff(starts, append=len(one)), (one[starts], other[starts])
    return sparse.csr_array(runs, shape=(count + 1, others + 1)).tocoo()
