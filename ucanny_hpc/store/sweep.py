"""The root of a sweep: its list of cases, and the ids that follow an object through them."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ucanny_hpc.regions.pairing import Placed, pair_layers
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.settings.sweep import Plan
from ucanny_hpc.store.array import METADATA, write_atomically
from ucanny_hpc.store.attributes import OtherStudy, require_equal, settings_text, stored_settings
from ucanny_hpc.store.case import Case
from ucanny_hpc.store.group import (
    Metadata,
    encode,
    find_group,
    group_metadata,
    listed_cases,
    members,
)
from ucanny_hpc.store.ids import ids_to_numbers
from ucanny_hpc.terminal import count, first_few


class SweepRoot:
    """Lists the plan's cases. A sweep may gain cases from run to run, but not lose any."""

    def __init__(self, store: Path, plan: Plan, stored: Metadata | None) -> None:
        self._store, self._settings = store, plan.settings
        self._cases = {case.name: case.swept for case in plan.cases}
        self.failed: dict[str, str] = {}
        self._copies: dict[str, tuple[tuple[int, ...], bytes]] = {}
        if stored is not None:
            earlier = listed_cases(stored)
            require_equal(
                store,
                _shared(stored_settings(stored["attributes"]), next(iter(earlier.values()))),
                _shared(plan.settings, plan.cases[0].swept),
            )
            lost = [name for name in earlier if name not in self._cases and self._holds(name)]
            if lost:
                raise OtherStudy(
                    f"{store} holds another sweep. It has {count(len(lost), 'case')} that this "
                    f"one lacks: {first_few(lost)}\n"
                    "List them too, choose another output, or replace this one with --overwrite."
                )

    def _holds(self, name: str) -> bool:
        return (self._store / name / METADATA).exists()

    def write(self) -> None:
        """Record the cases, with a copy of the metadata of each that exists, as xarray expects."""
        attributes = {
            "settings": settings_text(self._settings),
            "cases": json.dumps(self._cases),
            "failed": json.dumps(self.failed),
        }
        before, _, after = encode(group_metadata(attributes, {})).rpartition(b"{}")
        copies = b",".join(filter(None, map(self._copy_of, self._cases)))
        write_atomically(self._store / METADATA, b"".join([before, b"{", copies, b"}", after]))

    def _copy_of(self, name: str) -> bytes:
        """Return a case's entries in the root. It is read again only if it has been replaced."""
        try:
            # NFS answers from its cache unless the file is opened.
            with (self._store / name / METADATA).open("rb") as opened:
                file = os.fstat(opened.fileno())
        except (FileNotFoundError, NotADirectoryError):
            return b""
        stamp = file.st_ino, file.st_ctime_ns, file.st_size
        if name not in self._copies or self._copies[name][0] != stamp:
            entries = {}
            if (group := find_group(self._store / name)) is not None:
                entries[name] = group_metadata(group["attributes"], {})
                entries |= {f"{name}/{key}": value for key, value in members(group).items()}
            self._copies[name] = stamp, encode(entries)[1:-1]
        return self._copies[name][1]

    def stored_cases(self) -> set[str]:
        return set(filter(self._holds, self._cases))

    def cases_by_image(self) -> list[list[str]]:
        """Return the names of the cases that share each image."""
        names: dict[tuple[Any, Any], list[str]] = {}
        for name, swept in self._cases.items():
            names.setdefault((swept.get("image"), swept.get("frame")), []).append(name)
        return list(names.values())


def _shared(settings: Settings, swept: Mapping[str, Any]) -> dict[str, Any]:
    return {**settings.identity(), **dict.fromkeys(swept, "swept")}


def number_objects(folders: Sequence[Path]) -> None:
    """Write `sweep_layer` in the cases of one image. The first case's layer ids are kept."""
    founders: list[tuple[Case, np.ndarray]] = []  # the cases in which some object was first seen
    objects = 0
    for folder in folders:
        if (group := find_group(folder)) is None:
            continue
        case = Case(folder, group)
        placed = _place(case)
        ids = np.zeros(len(placed.parent_layer), np.int32)
        for founder, known in founders:
            if ids.all():
                break
            offered = np.append(0, known)[pair_layers(placed, _place(founder))]
            ids = np.where((ids == 0) & ~np.isin(offered, ids), offered, ids)
        if new := int(np.count_nonzero(ids == 0)):
            ids[ids == 0] = (
                objects + 1 + np.arange(new) if founders else case.arrays["layer"].read()
            )
            objects = int(ids.max())
            founders.append((case, ids))
        case.arrays["sweep_layer"].write(ids)


def _place(case: Case) -> Placed:
    ids = case.arrays["layer"].read()
    return Placed(
        ids_to_numbers(case.arrays["reference"].read(), ids),
        ids_to_numbers(case.arrays["parent_layer"].read(), ids),
        tuple(case.attributes["origin"]),
        stored_settings(case.attributes).rebin,
    )
