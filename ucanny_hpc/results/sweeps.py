"""The summaries of a sweep's cases, as one table."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeGuard

import numpy as np
import xarray as xr

from ucanny_hpc.errors import InputError
from ucanny_hpc.results.samples import along
from ucanny_hpc.terminal import listing

NAMED_CASES = 5
OF_ONE_CASE = ("samples", "batches", "dropped")


def is_sweep(results: xr.Dataset | xr.DataTree) -> TypeGuard[xr.DataTree]:
    return isinstance(results, xr.DataTree) and "cases" in results.attrs


def planned_cases(tree: xr.DataTree) -> dict[str, dict[str, Any]]:
    """Each case's swept settings, by its name."""
    return json.loads(tree.attrs["cases"])


def cases(tree: xr.DataTree) -> dict[str, xr.Dataset]:
    """The cases that have results, in the order of the sweep."""
    present = tree.children
    return {name: present[name].to_dataset() for name in planned_cases(tree) if name in present}


def one_case(results: xr.Dataset | xr.DataTree) -> xr.Dataset:
    """The Dataset of a single study, or of a case taken from a sweep's tree."""
    if is_sweep(results):
        names = list(planned_cases(results))
        raise InputError(
            f"This is a whole sweep. Name one case, as in STORE/{names[0]} or tree[{names[0]!r}]. "
            f"{_name_cases(names)}."
        )
    return results.to_dataset() if isinstance(results, xr.DataTree) else results


def tabulate(
    results: xr.Dataset | xr.DataTree, summarise: Callable[[xr.Dataset], xr.Dataset]
) -> xr.Dataset:
    """The summary of a single study, or those of a sweep's cases one after another."""
    if not is_sweep(results):
        return summarise(one_case(results))
    return stack(results, {name: summarise(data) for name, data in cases(results).items()})


def stack(tree: xr.DataTree, summaries: Mapping[str, xr.Dataset]) -> xr.Dataset:
    """Join summaries along `row`, led by the case's name and its swept settings."""
    planned, absent = planned_cases(tree), absent_notes(tree, summaries)
    first = next(iter(summaries.values()))
    (index,) = first.dims
    lengths = [summary.sizes[index] for summary in summaries.values()]
    swept = list(planned[next(iter(summaries))])
    columns = {"case": np.repeat(list(summaries), lengths)}
    for setting in swept:
        values = [planned[name][setting] for name in summaries]
        columns[setting] = np.repeat(_uniform(values), lengths)
    columns[str(index)] = np.concatenate([summary[index] for summary in summaries.values()])
    if index == "layer":
        columns["sweep_layer"] = np.concatenate(
            [along(tree[name].to_dataset(), "sweep_layer", "layer") for name in summaries]
        )
    for column in map(str, first.data_vars):
        parts = [summary.variables[column].values for summary in summaries.values()]
        columns[column] = np.concatenate(parts)

    shared = {key: value for key, value in first.attrs.items() if key not in OF_ONE_CASE}
    return xr.Dataset(
        {name: ("row", values) for name, values in columns.items()},
        attrs=shared | {"swept": swept, "notes": absent + _merged_notes(summaries)},
    )


def setting_labels(values: np.ndarray) -> list[str]:
    """Swept values as short text. Files go by their names alone, if those tell them apart."""
    texts = [str(value) for value in values.tolist()]
    names = [text.rpartition("/")[2] for text in texts]
    return names if len(set(names)) == len(set(texts)) else texts


def _uniform(values: list[Any]) -> np.ndarray:
    """Numbers if all are numbers, else text."""
    if all(isinstance(value, int | float) for value in values):
        return np.array(values)
    return np.array(["none" if value is None else str(value) for value in values])


def absent_notes(tree: xr.DataTree, present: Collection[str]) -> list[str]:
    """Say why the other cases have no results. If none has any, that is an error."""
    absent = [name for name in planned_cases(tree) if name not in present]
    failed = json.loads(tree.attrs["failed"])
    notes = [f"Case {name} failed: {failed[name]}" for name in absent if name in failed]
    if waiting := [name for name in absent if name not in failed]:
        notes.append(f"{_name_cases(waiting)}: Not started. Run the same command again to finish.")
    if not present:
        raise InputError("\n".join(["No case of this sweep has results.", *notes]))
    return notes


def _merged_notes(summaries: Mapping[str, xr.Dataset]) -> list[str]:
    cases_by_note = defaultdict(list)
    for name, summary in summaries.items():
        for note in summary.attrs["notes"]:
            cases_by_note[note].append(name)
    return [f"{_name_cases(names)}: {note}" for note, names in cases_by_note.items()]


def _name_cases(names: list[str]) -> str:
    return listing("Case", names, NAMED_CASES)
