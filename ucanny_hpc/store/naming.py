"""A case keeps the name under which it is stored, whatever cases its sweep gains.

A plan names its cases so as to tell them apart, so `a` becomes `day1-a.tif` once there is a
day2/a.tif. A stored case is therefore known by its swept values, and its files by how their paths
end, which lets a study move with its store.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ucanny_hpc.settings.names import with_hash
from ucanny_hpc.settings.sweep import Case, Plan
from ucanny_hpc.store.group import Metadata, find_group, listed_cases

Values = Mapping[str, Any]


def keep_names(plan: Plan, store: Path, root: Metadata) -> Plan:
    """Return the plan with the names that its cases have in the store."""
    files = {case.name: _swept_files(case) for case in plan.cases}
    file_keys = {key for own in files.values() for key in own}
    depths = {len(file.parts) for own in files.values() for file in own.values()}

    def identity(values: Values, depth: int) -> frozenset[tuple[str, Any]]:
        return frozenset(
            (key, Path(str(value)).parts[-depth:] if key in file_keys else value)
            for key, value in values.items()
        )

    stored = _stored_values(store, root)
    names: dict[str, str] = {}
    for depth in range(max(depths, default=1), 0, -1):
        unclaimed = {identity(stored[name], depth): name for name in stored}
        for case in plan.cases:
            if unclaimed and case.name not in names:
                name = unclaimed.pop(identity(case.swept | files[case.name], depth), None)
                if name is not None:
                    names[case.name] = name
                    del stored[name]
    taken = {name.casefold() for name in names.values()}

    def name_of(case: Case) -> str:
        is_free = case.name.casefold() not in taken
        return names.get(case.name, case.name if is_free else with_hash(case.name, [case.swept]))

    return Plan(tuple(replace(case, name=name_of(case)) for case in plan.cases))


def _swept_files(case: Case) -> dict[str, Path]:
    values = {"image": case.source, **dict(case.settings)}
    return {key: values[key] for key in case.swept if isinstance(values[key], Path)}


def _stored_values(store: Path, root: Metadata) -> dict[str, Values]:
    """Return the swept values of each case that exists, with its image's whole path."""
    stored: dict[str, Values] = {}
    for name, swept in listed_cases(root).items():
        if (group := find_group(store / name)) is not None:
            source = group["attributes"]["source"]
            is_swept_file = "image" in swept and Path(source).is_absolute()
            stored[name] = swept | {"image": source} if is_swept_file else swept
    return stored
