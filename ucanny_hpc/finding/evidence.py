"""What speaks for or against each proposal, as the columns of a table with a row for each."""

import functools
import itertools
import math

import numpy as np
from scipy import sparse

from ucanny_hpc.finding.maps import log_radius
from ucanny_hpc.finding.overlaps import resampled, shared_pixels
from ucanny_hpc.finding.pyramid import Proposals, Scale

_REACH = 3  # scales are compared with this many on either side
_LARGER = 1.6  # times the area, for one proposal to be the whole of which another is a part


def evidence(proposals: Proposals) -> np.ndarray:
    """What each looks like, and what other scales and the silhouettes say of it."""
    scales, silhouettes = proposals.scales, proposals.silhouettes
    in_holes = np.concatenate([share_in(silhouettes.holes, scale) for scale in scales])
    plainness = math.log(1.02 - silhouettes.separation), math.log(silhouettes.roughness + 0.01)
    looks = np.concatenate([np.column_stack(_looks(scale)) for scale in scales])
    return np.column_stack([looks, _agreement(scales), *np.broadcast_arrays(in_holes, *plainness)])


def company(proposals: Proposals, chance: np.ndarray) -> np.ndarray:
    """How each compares with its rivals and with the image's likely objects."""
    scales = proposals.scales
    diameter = np.concatenate([scale.diameters for scale in scales])
    step = np.concatenate([_mean(scale, "rim_step", "free_rim") for scale in scales])
    level = np.concatenate([_mean(scale, "level") for scale in scales])
    trust, size = chance**2 + 1e-9, np.log2(diameter)

    def typical(values: np.ndarray, power: float = 1, share: float = 0.5) -> float:
        weights = trust * diameter**power
        return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))

    octave = np.floor(size - size.min()).astype(int)
    alike, likely = (
        np.convolve(np.bincount(octave, weights), [0.5, 1, 0.5])[octave + 1]
        for weights in (np.ones_like(chance), chance)
    )
    columns = np.broadcast_arrays(
        np.log((chance + 0.01) / (1.01 - chance)),
        np.clip(size - typical(size), -3, 0),
        np.clip(size - typical(size), 0, 3),
        np.clip(size - typical(size, 2), -4, 0),
        np.clip(size - typical(size, 0, 0.2), -3, 0),
        np.clip(step * np.sign(typical(step)) / (abs(typical(step)) + 0.02), -1, 2),
        np.minimum(abs(level - typical(level)), 0.6),
        typical(chance),
        chance.max(),
        likely / alike,
        np.log1p(np.minimum(likely, 100)),
    )
    return np.column_stack([*columns, *_rivals(scales, chance, diameter**2)])


def _rivals(scales: list[Scale], chance: np.ndarray, area: np.ndarray) -> np.ndarray:
    """Return the best chance of a whole that holds each, and of its like; then the share of it
    that likely parts fill, and their number. A proposal is held where its centroid is."""
    counts = [len(scale.boxes) for scale in scales]
    own_scale = np.repeat(np.arange(len(scales)), counts)
    places = np.concatenate([scale.places for scale in scales], axis=1)
    rivals = np.zeros((4, len(chance)))
    for index, (scale, start) in enumerate(zip(scales, np.cumsum([0, *counts]), strict=False)):
        label = scale.labels_at(places)
        held = np.flatnonzero((label > 0) & (own_scale != index))
        holder = start + label[held] - 1
        ratio = area[holder] / area[held]
        is_part = ratio > _LARGER
        for row, chosen in enumerate((is_part, ~is_part & (ratio > 1 / _LARGER))):
            rivals[row, held] = np.maximum(rivals[row, held], chance[holder] * chosen)
        for row, weights in ((2, chance[held] / ratio), (3, chance[held] ** 2)):
            by_scale = np.zeros((len(scales), counts[index]))
            np.add.at(by_scale, (own_scale[held], holder - start), weights * is_part)
            rivals[row, start : start + counts[index]] = np.log1p(by_scale.max(axis=0))
    return rivals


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
        mean("rim_step_root", "free_rim") ** 2 / contrast,
        np.log(spread / contrast + 0.1),
        tallies["shared_rim"] / rim,
        (tallies["shared_rim"] - tallies["rim_contact"]) / rim,
        tallies["frame"] / rim,
    ]


def _agreement(scales: list[Scale]) -> np.ndarray:
    """Return the best overlaps at other scales, what finer and coarser ones see there, and what
    the silhouettes do."""
    last = len(scales) - 1
    # By scale: (other scale, whether compared and the three results of `_compare`, proposal)
    seen = [np.zeros((len(scales), 4, len(scale.boxes))) for scale in scales]
    for one, other in itertools.combinations(range(len(scales)), 2):
        if other - one <= _REACH or other == last:
            pair = scales[one], scales[other]
            seen[one][other, 0] = seen[other][one, 0] = 1
            if all(counts := [len(scale.boxes) for scale in pair]):
                shape = min((scale.labels.shape for scale in pair), key=math.prod)
                ours, theirs = (resampled(scale.labels, shape) for scale in pair)
                shared = shared_pixels(ours, theirs, *counts)
                seen[one][other, 1:] = _compare(shared, pair[1].sharpness)
                seen[other][one, 1:] = _compare(shared.T, pair[0].sharpness)
    features = []
    for index, views in enumerate(seen):
        middle = index if index < last else last // 2
        ranked = -np.sort(-np.pad(views[:last, 1], ((0, 4), (0, 0))), axis=0)[:4]
        sides = [side.sum(axis=0) for side in (views[:middle], views[middle:last])]
        means = [np.r_[np.minimum(s[:1], _REACH), s[1:] / np.maximum(s[:1], 1)] for s in sides]
        is_last = np.full_like(ranked[:1], index == last)
        features.append(np.concatenate([ranked, *means, views[last, 1:3], is_last]).T)
    return np.concatenate(features)


def _compare(shared: sparse.coo_array, sharpness: np.ndarray) -> np.ndarray:
    """Return each row's best IoU, its share in any column, and that in sure but unlike ones."""
    (row, column), count = shared.coords, shared.shape[0]
    areas, other_areas = np.bincount(row, shared.data), np.bincount(column, shared.data)
    both = (row > 0) & (column > 0)
    row, column, pixels = row[both], column[both], shared.data[both]
    iou, share = pixels / (areas[row] + other_areas[column] - pixels), pixels / areas[row]
    best = np.zeros(count)
    np.maximum.at(best, row, iou)
    unlike = share * (iou < 0.5) * sharpness[column - 1]
    return np.array([best, np.bincount(row, share, count), np.bincount(row, unlike, count)])[:, 1:]


def share_in(holes: np.ndarray, scale: Scale) -> np.ndarray:
    if not holes.any():
        return np.zeros(len(scale.boxes))
    labels = scale.labels[resampled(holes, scale.labels.shape)]
    return np.bincount(labels, minlength=len(scale.boxes) + 1)[1:] / scale.tallies["area"]
