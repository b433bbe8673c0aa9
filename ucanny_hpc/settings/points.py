"""The places that a user points to."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ucanny_hpc.errors import InputError

MAX_POINTS = 1000


@dataclass(frozen=True)
class Points:
    places: tuple[tuple[float, float], ...]  # row and column, in the whole image's pixels

    @classmethod
    def parse(cls, value: Any) -> Self:
        """Read "y,x; y,x", one pair, or a list of pairs."""
        rows = value
        if isinstance(value, str | Points):
            parts = re.split(r"[;\n]|[)\]]", str(value))
            rows = [row for part in parts if (row := re.findall(r"[^\s,(\[]+", part))]
        try:
            places = np.array(rows, float, ndmin=2)
        except (TypeError, ValueError):
            places = np.empty((0, 0))
        if places.shape[1:] != (2,) or not ((places >= 0) & (places < 2**31)).all():
            raise InputError(f'must be rows and columns, like "120,45; 80,200", not {value!r}')
        if len(places) > MAX_POINTS:
            raise InputError(f"at most {MAX_POINTS:,} can be given. For more, give `objects`")
        return cls(tuple((y, x) for y, x in places.tolist()))

    def __str__(self) -> str:
        return "; ".join(f"{y:.10g},{x:.10g}" for y, x in self.places)
