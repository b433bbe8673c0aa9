"""Pool the objects of many images into specimens, sample by sample."""

import functools
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xarray as xr

from ucanny_hpc.errors import InputError
from ucanny_hpc.outlines.table import COUNTS
from ucanny_hpc.results import groups
from ucanny_hpc.results.choosing import Choice, Keep, Review
from ucanny_hpc.results.frame import frame_weights
from ucanny_hpc.results.measures import Measure
from ucanny_hpc.results.objects import MeasuredImage, measured_images, use_one_unit
from ucanny_hpc.results.population import COUNTED_DETECTION, is_nested
from ucanny_hpc.settings.values import is_auto
from ucanny_hpc.stats.moments import divide
from ucanny_hpc.stats.reduction import BLOCK_VALUES, slices

WEIGHTS = ("number", "volume")
# Past these, the first samples alone give the measurement's uncertainty.
HELD_VALUES, MOST_SAMPLES, FEWEST_SAMPLES = 120_000_000, 10_000, 100


@dataclass
class Specimen:
    """The kept objects of some images. Row 0 of an array has estimates, and the rest samples."""

    name: str
    images: list[MeasuredImage]
    sizes: np.ndarray  # (row, object): the measure, NaN where a sample gave none
    diameters: np.ndarray | None  # likewise, if objects are weighed by volume
    counts: np.ndarray  # how many objects each stands for
    image_of: np.ndarray  # each object's position in `images`
    ids: np.ndarray  # the same for one object in all cases of its image
    left_out: Counter[str]

    def weights(self, rows: int | slice = 0) -> np.ndarray:
        """Each object's part in the distribution."""
        if self.diameters is None:
            return self.counts
        diameters = np.nan_to_num(self.diameters[rows]).astype(np.float64)
        return self.counts * diameters * diameters * diameters


@dataclass
class Pool:
    specimens: list[Specimen]
    measure: str
    title: str
    units: str
    weight: str
    notes: list[str]


def pool_objects(
    stores: Sequence[xr.Dataset | xr.DataTree],
    measure: str = "diameter",
    *,
    weight: str = "number",
    keep: Keep = None,
    review: Review = None,
    by: str | None = None,
    pool: bool = False,
) -> Pool:
    """Make a specimen of each store, unless they are pooled or grouped `by` something else."""
    if weight not in WEIGHTS:
        raise InputError(f"weight is {' or '.join(WEIGHTS)}, not {weight!r}.")
    members, notes = _group(stores, by, pool)
    images = [image for group in members.values() for image in group]
    first = Measure(images[0].samples, measure)
    _require_one_kind_of_unit(images, measure)
    use_one_unit(images)
    choice = Choice(images, keep, review)

    measures = list(dict.fromkeys([measure, *["diameter"] * (weight == "volume")]))
    positions, sample_notes = _common_samples(images, len(measures))
    reader = _Reader(images, positions)
    specimens = [
        _gather(name, group, measures, weight, choice, reader) for name, group in members.items()
    ]
    units = images[0].common(first.units)
    notes += choice.notes + sample_notes
    return Pool(specimens, first.name, first.title, units, weight, notes)


def _group(
    stores: Sequence[xr.Dataset | xr.DataTree], by: str | None, pool: bool
) -> tuple[dict[str, list[MeasuredImage]], list[str]]:
    if not stores:
        raise InputError("Give at least one store.")
    found = [measured_images(store) for store in stores]
    every = [image for images, _ in found for image in images]
    chosen = [groups.group_label(str(by), every)] if by else []
    members, notes = defaultdict(list), []
    for name, (images, own_notes) in zip(_store_names(stores), found, strict=True):
        notes += [f"{name}: {note}" if len(stores) > 1 else note for note in own_notes]
        # No specimen may count an object twice.
        labels = chosen + list(map(groups.setting_label, groups.repeating_settings(images)))
        prefix = [name] * (len(stores) > 1 and not pool)
        for image in images:
            parts = dict.fromkeys(filter(None, prefix + [label(image) for label in labels]))
            members[", ".join(parts)].append(image)
    return members, notes


def _store_names(stores: Sequence[xr.Dataset | xr.DataTree]) -> list[str]:
    paths = [Path(store.encoding.get("source", "")) for store in stores]
    for names in ([path.name.removesuffix(".zarr") for path in paths], list(map(str, paths))):
        if len({*names} - {"", "."}) == len(stores):
            return names
    return [f"specimen {number + 1}" for number in range(len(stores))]


def _require_one_kind_of_unit(images: list[MeasuredImage], measure: str) -> None:
    bare = [image.name for image in images if image.length_units == "pixel"]
    if 0 < len(bare) < len(images):
        calibrated = next(image.name for image in images if image.length_units != "pixel")
        raise InputError(
            f"{calibrated} has a pixel size and {bare[0]} has none, so their sizes cannot be "
            "taken together. Run them with a pixel_size."
        )
    if measure in COUNTS and len({image.settings.pixel_size for image in images}) > 1:
        raise InputError(f"{measure} counts pixels, and these differ in size. Choose area.")


def _common_samples(images: list[MeasuredImage], measures: int) -> tuple[np.ndarray, list[str]]:
    """The positions of samples that every image has, since those share their draws."""
    common = functools.reduce(np.intersect1d, (image.samples.positions for image in images))
    if not common.size:
        raise InputError("No sample is finished in all images. Finish the run.")
    values = measures * sum(image.samples.layers.size for image in images)
    used = common[: np.clip(HELD_VALUES // max(values, 1), FEWEST_SAMPLES, MOST_SAMPLES)]
    note = f"u_measurement comes from {used.size:,} of the samples."
    return used, [note] * (used.size < max(image.samples.count for image in images))


class _Reader:
    """Reads any image's measure at the same samples, and under one draw of the calibration.

    The images of a run already have one draw. Those of other seeds, or of format 1, do not.
    """

    def __init__(self, images: list[MeasuredImage], positions: np.ndarray) -> None:
        self.positions = positions
        model = max(images, key=lambda image: image.settings.scale_uncertainty)
        self._draw = (self._scale(model) - 1) / (model.settings.scale_uncertainty or 1)

    def _scale(self, image: MeasuredImage) -> np.ndarray:
        return image.samples.per_sample("scale")[np.isin(image.samples.positions, self.positions)]

    def read(self, image: MeasuredImage, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Return (row, layer) estimates and samples, and the share of samples with a value."""
        samples, measured = image.samples, Measure(image.samples, name)
        wanted = np.isin(samples.positions, self.positions)
        sums, found, held = np.zeros(samples.layers.size), np.zeros(samples.layers.size), []
        for part in slices(samples.count, BLOCK_VALUES // max(samples.layers.size, 1)):
            values = measured.read(slice(None), part)
            present = ~np.isnan(values)
            sums += values.sum(axis=1, where=present)
            found += np.count_nonzero(present, axis=1)
            held.append(values.T[wanted[part]])
        rows = np.vstack([divide(sums, found), *held])
        if uncertainty := image.settings.scale_uncertainty:
            rescaled = (1 + uncertainty * self._draw) / self._scale(image)
            rows[1:] *= rescaled[:, None] ** (measured.power or 0)
        return image.converted(rows, measured.units)[0], found / samples.count


def _gather(
    name: str,
    images: list[MeasuredImage],
    measures: list[str],
    weight: str,
    choice: Choice,
    reader: _Reader,
) -> Specimen:
    most = sum(image.samples.layers.size for image in images)
    held = np.empty((len(measures), 1 + reader.positions.size, most), np.float32)
    filled, counts, ids, left_out = 0, [], [], Counter[str]()
    floor = max(map(_size_floor, images))
    for image in images:
        read = [reader.read(image, measure) for measure in measures]
        reasons = _reasons(image, measures[0], np.min([share for _, share in read], axis=0), choice)
        if _size_floor(image) < floor:
            too_small = (reasons == "") & (reader.read(image, "area")[0][0] < floor)
            units = image.common(image.data.attrs["area_units"])
            reasons[too_small] = f"under {floor:.3g} {units}, the size floor of another image"
        kept = np.flatnonzero(reasons == "")
        for target, (rows, _) in zip(held, read, strict=True):
            target[:, filled : filled + kept.size] = rows[:, kept]
        filled += kept.size
        left_out.update(filter(None, reasons))
        counts.append(frame_weights(image.samples)[kept])
        followed = image.samples.per_layer("sweep_layer" if image.case else "layer")
        # A sweep that is still running has not yet followed its objects through the cases.
        ids.append((followed if followed.all() else image.samples.layers)[kept])
    if not filled:
        why = "".join(f"\n  {number:,}: {reason}" for reason, number in left_out.items())
        raise InputError(f"No object is left to measure{f' in {name}' * bool(name)}.{why}")
    return Specimen(
        name,
        images,
        sizes=held[0, :, :filled],
        diameters=held[-1, :, :filled] if weight == "volume" else None,
        counts=np.concatenate(counts),
        image_of=np.repeat(np.arange(len(images)), list(map(len, counts))),
        ids=np.concatenate(ids),
        left_out=left_out,
    )


def _size_floor(image: MeasuredImage) -> float:
    """A specimen has one, or its smallest objects would be counted in only some of its images."""
    least, size = image.settings.min_area, image.settings.pixel_size
    area = 0.0 if is_auto(least) else float(least) * (size.area if size else 1)
    return float(image.converted(np.array(area), image.data.attrs["area_units"])[0])


def _reasons(
    image: MeasuredImage, measure: str, detection: np.ndarray, choice: Choice
) -> np.ndarray:
    asks_for_nested = any("parent_layer" in each.columns for each in choice.conditions)
    unfit = {
        "cut by the frame or the mask": image.samples.per_layer("cut") == 1,
        "inside another object": is_nested(image.samples) & (not asks_for_nested),
        "found in under half of the samples": detection < COUNTED_DETECTION,
    }
    return np.select(
        list(unfit.values()), np.array(list(unfit), object), choice.reasons(image, measure)
    )
