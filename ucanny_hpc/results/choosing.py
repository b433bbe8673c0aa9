"""Which objects a user leaves out, by condition or by review, and why."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ucanny_hpc.errors import InputError
from ucanny_hpc.parsing import fold, to_integer, user_path
from ucanny_hpc.results.conditions import Condition
from ucanny_hpc.results.objects import STUDY_FORM, MeasuredImage
from ucanny_hpc.results.sheets import read_sheet
from ucanny_hpc.terminal import count

Keep = str | Sequence[str] | None
Review = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None


def as_list(given: Any) -> list[Any]:
    """Return an option that takes none, one or several values as a list."""
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple | np.ndarray) else [given]


class Choice:
    """The conditions and the reviews, checked against the images that they are for."""

    def __init__(self, images: Sequence[MeasuredImage], keep: Keep, review: Review) -> None:
        self.conditions = [Condition(text) for text in as_list(keep)]
        self.files = [user_path(file) for file in as_list(review)]
        self.notes: list[str] = []
        self._rejected: dict[str, dict[int, str]] = defaultdict(dict)  # by study, then layer
        layers: dict[str, set[int]] = defaultdict(set)
        for image in images if self.files else ():
            layers[image.study].update(image.samples.layers.tolist())
        for file in self.files:
            self._read_review(file, layers)

    def reasons(self, image: MeasuredImage, measure: str = "area") -> np.ndarray:
        """Return the first reason for which each object is left out, or "" if it is kept."""
        rejected = self._rejected.get(image.study, {})
        layers = image.samples.layers.tolist()
        reasons = np.array([rejected.get(layer, "") for layer in layers], object)
        for condition in self.conditions:
            passed, understood = condition.test(partial(image.column, measure=measure))
            reasons[(reasons == "") & ~passed] = f"failing {understood}"
        return reasons

    def _read_review(self, file: Path, layers: dict[str, set[int]]) -> None:
        rows = read_sheet(
            file,
            lambda header: {"study", "layer"} <= set(header),
            "study and layer, as `ucanny export` writes them, and optionally reason",
        )
        foreign = 0
        for line, row in rows.items():
            study, where = fold(row["study"]), f"{file}, line {line}"
            if not re.fullmatch(STUDY_FORM, study):
                raise InputError(
                    f"{where}: {row['study']!r} is no study. One is like s3f9a2c41d07e."
                )
            try:
                layer = to_integer(row["layer"])
            except InputError as error:
                raise InputError(f"{where}, column layer: {error}.") from None
            if study in layers and layer not in layers[study]:
                raise InputError(f"{where}: its image has no layer {layer}.")
            foreign += study not in layers
            reason = " ".join(row.get("reason", "").split())
            self._rejected[study][layer] = "rejected in review" + f" ({reason})" * bool(reason)
        if rows and foreign == len(rows):
            raise InputError(
                f"{file} is the review of another store: no study that it names is here. Other "
                "images or settings number their objects otherwise, so review these ones."
            )
        if foreign:
            self.notes.append(
                f"{file.name} also rejects {count(foreign, 'object')} of other images."
            )
