"""Whether two runs agree, layer by layer."""

import re
from dataclasses import dataclass

import numpy as np
import xarray as xr

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.units import metres_in
from ucanny_hpc.outlines.table import COUNTS
from ucanny_hpc.parsing import NUMBER
from ucanny_hpc.regions.pairing import Placed, pair_layers
from ucanny_hpc.regions.status import Status
from ucanny_hpc.results.measures import Measure
from ucanny_hpc.results.samples import Samples, along
from ucanny_hpc.results.summary import missing_note, status_rates
from ucanny_hpc.results.sweeps import one_case
from ucanny_hpc.stats.comparison import Run, compare_runs, holm, proportion_test
from ucanny_hpc.stats.moments import FEWEST_BATCHES, group_starts
from ucanny_hpc.stats.reduction import BLOCK_VALUES, Columns, slices
from ucanny_hpc.store.ids import ids_to_numbers
from ucanny_hpc.store.reading import read_settings
from ucanny_hpc.terminal import first_few

SIGNIFICANCE = 0.05
ASPECTS = ("spread", "distribution", "detection")
# These give one image other pixels, and so another hash.
SELECTING = ("crop", "rebin", "mask", "channel", "colour", "noise")


@dataclass(frozen=True)
class Margin:
    """The largest difference that does not matter: a multiple of u, a percentage or a value."""

    size: float
    basis: str

    @classmethod
    def parse(cls, value: str | float) -> "Margin":
        parts = re.fullmatch(rf"\s*({NUMBER})\s*(u|%|)\s*", str(value))
        if not parts or not 0 < float(parts[1]) < np.inf:
            raise InputError(
                'margin is a multiple of u such as "0.2u", a percentage of the estimate such as '
                f'"1%", or a positive number in the units of the measure, not {value!r}.'
            )
        return cls(float(parts[1]), parts[2])

    def of(self, a: Run, b: Run) -> np.ndarray:
        bases = {"u": np.hypot(a.u, b.u) / np.sqrt(2), "%": np.abs(a.mean) / 100}
        return self.size * bases.get(self.basis, np.ones_like(a.mean))

    def in_words(self, units: str) -> str:
        return f"{self.size:g}%" if self.basis == "%" else f"{self.size:g} {self.basis or units}"


def compare(
    a: xr.Dataset, b: xr.Dataset, measure: str = "area", *, margin: str | float = "0.2u"
) -> xr.Dataset:
    """One row for each pair of overlapping layers. Differences are b - a, in a's units."""
    allowed = Margin.parse(margin)
    first, second = Measure(Samples(a), measure), Measure(Samples(b), measure)
    for name, measured in (("first", first), ("second", second)):
        if measured.samples.count < 2:
            raise InputError(f"The {name} run has fewer than two finished samples. Run more.")
    rows_a, rows_b = pair_positions(first.samples, second.samples)
    shared = _shared_draws(first.samples, second.samples)

    columns = {"layer_b": second.samples.layers[rows_b]}
    columns |= _test(first, second, rows_a, rows_b, shared, allowed)
    columns["units"] = np.full(rows_a.size, first.units)
    columns["detection_a"] = status_rates(first.samples)[Status.MATCHED][rows_a]
    columns["detection_b"] = status_rates(second.samples)[Status.MATCHED][rows_b]
    columns["p_detection"] = proportion_test(
        columns["detection_a"], first.samples.count, columns["detection_b"], second.samples.count
    )
    columns |= _findings(columns)

    unpaired = _unpaired_notes(first.samples, rows_a, "first")
    unpaired += _unpaired_notes(second.samples, rows_b, "second")
    return xr.Dataset(
        {name: ("layer", values) for name, values in columns.items()},
        coords={"layer": first.samples.layers[rows_a]},
        attrs={
            "measure": first.name,
            "title": first.title,
            "paired": shared is not None,
            "notes": unpaired + _notes(first.samples, second.samples),
            "conclusion": _conclusion(columns, allowed.in_words(first.units), bool(unpaired)),
        },
    )


def require_one_image(a: xr.Dataset | xr.DataTree, b: xr.Dataset | xr.DataTree) -> None:
    """Refuse two images, whose objects would be paired only because they lie in the same place."""
    specimens = "To compare two specimens, use `ucanny sizes A B`."
    try:
        a, b = one_case(a), one_case(b)
    except InputError as error:
        raise InputError(f"{error} {specimens}") from None
    first, second = read_settings(a).to_dict(), read_settings(b).to_dict()
    one_source = a.attrs["source"] == b.attrs["source"] and first["frame"] == second["frame"]
    # Each of two images gets its own automatic noise.
    differing = {name for name in SELECTING if first[name] != second[name]}
    differing -= {*a.attrs["automatic"]} & {*b.attrs["automatic"]}
    if a.attrs["image_hash"] != b.attrs["image_hash"] and not (one_source and differing):
        raise InputError(
            f"These are runs of two different images, and compare pairs objects by position. "
            f"{specimens} If the images do show the same objects in the same places, add "
            "--same-objects."
        )


def pair_positions(a: Samples, b: Samples) -> tuple[np.ndarray, np.ndarray]:
    """The positions, in each run, of the layers that overlap and that have an area in both."""
    (placed_a, ids_a), (placed_b, ids_b) = _placed(a), _placed(b)
    partner = np.append(0, ids_b)[pair_layers(placed_a, placed_b)[np.searchsorted(ids_a, a.layers)]]
    uncut = {layer: row for row, layer in enumerate(b.layers.tolist())}
    for layer in b.layers[b.per_layer("cut") == 1].tolist():
        del uncut[layer]
    rows_a = np.flatnonzero(np.isin(partner, list(uncut)) & (a.per_layer("cut") != 1))
    return rows_a, np.array([uncut[layer] for layer in partner[rows_a].tolist()], np.int64)


def conversion(source: Measure, target: Measure) -> float:
    """The factor that puts one run's values in another's units."""
    if source.name in COUNTS or source.units == target.units:
        return 1
    old, new = (metres_in(each.samples.data.attrs["length_units"]) for each in (source, target))
    if old is None or new is None:
        raise InputError(
            f"One run is in {target.units} and the other in {source.units}. Give both a pixel "
            "size, or compare the measure pixel_area."
        )
    return float(old / new) ** (source.power or 0)


def _placed(samples: Samples) -> tuple[Placed, np.ndarray]:
    """Return the reference, and the ids of its layers, selected or not."""
    labels = along(samples.data, "reference", "y", "x").astype(np.int32)
    own_parents = np.nan_to_num(samples.per_layer("parent_layer")).astype(np.int32)
    ids = np.setdiff1d(np.r_[np.unique(labels), samples.layers, own_parents], 0)
    parents = np.zeros(len(ids), np.int32)
    parents[np.searchsorted(ids, samples.layers)] = ids_to_numbers(own_parents, ids)
    origin, rebin = tuple(samples.data.attrs["origin"]), read_settings(samples.data).rebin
    return Placed(ids_to_numbers(labels, ids), parents, origin, rebin), ids


def _shared_draws(a: Samples, b: Samples) -> np.ndarray | None:
    """The batch at each sample position (-1 if neither run has it), if the runs share draws."""

    def key(samples: Samples) -> tuple:
        settings = read_settings(samples.data)
        return settings.seed, settings.sampler, samples.data.attrs["image_hash"]

    if key(a) != key(b) or not (a.in_order and b.in_order):
        return None
    batch = np.full(max(a.positions[-1], b.positions[-1]) + 1, -1)
    batch[b.positions] = b.batch
    batch[a.positions] = a.batch
    aligned = np.array_equal(batch[b.positions], b.batch)
    return batch if aligned else None


def _test(
    first: Measure,
    second: Measure,
    rows_a: np.ndarray,
    rows_b: np.ndarray,
    shared: np.ndarray | None,
    margin: Margin,
) -> Columns:
    def run(measured: Measure, rows: np.ndarray) -> Run:
        values = measured.read(rows) * conversion(measured, first)
        if shared is None:
            return Run(values, measured.samples.batch)
        aligned = np.full((rows.size, shared.size), np.nan)
        aligned[:, measured.samples.positions] = values
        return Run(aligned[:, shared >= 0], shared[shared >= 0])

    longest = max(each.samples.positions.max() + 1 for each in (first, second))
    parts = []
    for pairs in slices(rows_a.size, 2 * BLOCK_VALUES // longest):
        a, b = run(first, rows_a[pairs]), run(second, rows_b[pairs])
        parts.append(compare_runs(a, b, paired=shared is not None, margin=margin.of(a, b)))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _findings(columns: Columns) -> Columns:
    """Judge all tests of all layers together, so that equal runs rarely show any difference."""
    p = np.array([columns[f"p_{name}"] for name in ("batch", *ASPECTS)])
    shifted, *differs = holm(p.ravel()).reshape(p.shape) < SIGNIFICANCE
    equivalent = columns["p_equivalence"] < SIGNIFICANCE
    return {
        "verdict": np.select([equivalent, shifted], ["equivalent", "different"], "undecided"),
        **{f"{name}_differs": found for name, found in zip(ASPECTS, differs, strict=True)},
    }


def _unpaired_notes(samples: Samples, paired: np.ndarray, which: str) -> list[str]:
    alone = np.setdiff1d(samples.layers[samples.per_layer("cut") != 1], samples.layers[paired])
    if not alone.size:
        return []
    return [f"Layers of the {which} run with no partner ({alone.size:,}): {first_few(alone)}."]


def _notes(a: Samples, b: Samples) -> list[str]:
    notes = []
    for which, samples in (("first", a), ("second", b)):
        notes += [f"The {which} run. {note}" for note in missing_note(samples)]
        if len(group_starts(samples.batch)) < FEWEST_BATCHES:
            notes.append(
                f"The {which} run has fewer than {FEWEST_BATCHES} batches, so its samples are "
                "taken as independent, which overstates the error of a hypercube."
            )
    if a.data.attrs["image_hash"] != b.data.attrs["image_hash"]:
        notes.append(
            "The images differ. These tests ask whether two computations agree. To ask whether "
            "the objects differ, set `difference` against `u_difference`."
        )
    return notes


def _conclusion(columns: Columns, margin: str, unpaired: bool) -> str:
    total = columns["verdict"].size
    if not total:
        return "No layer with an area overlaps one of the other run, so nothing may be concluded."

    def share(chosen: np.ndarray) -> str:
        if total == 1:
            return "the one paired layer"
        return f"{'all' if chosen.all() else f'{chosen.sum():,} of'} {total:,} paired layers"

    verdicts = {
        name: columns["verdict"] == name for name in ("equivalent", "different", "undecided")
    }
    findings = {
        f"the estimates are equivalent within {margin} for": verdicts["equivalent"],
        "the estimates differ for": verdicts["different"],
        f"neither a difference nor equivalence within {margin} is shown for": verdicts["undecided"],
    } | {f"the {name} differs for": columns[f"{name}_differs"] for name in ASPECTS}
    clauses = [f"{finding} {share(chosen)}" for finding, chosen in findings.items() if chosen.any()]

    if verdicts["different"].any() or any(columns[f"{name}_differs"].any() for name in ASPECTS):
        outcome = "one run may not stand in for the other"
    elif verdicts["undecided"].any():
        outcome = "more samples, or a wider margin, are needed to conclude that the runs agree"
    else:
        clauses.append("no difference in spread, distribution or detection was found")
        outcome = f"either run may stand in for the other{' for those layers' * unpaired}"
    return f"At the {SIGNIFICANCE:.0%} level, {'; '.join(clauses)}; so {outcome}."
