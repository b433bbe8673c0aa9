"""The places that a user points to."""

import re
from dataclasses import dataclass
from typing import Any, Self

from ucanny_hpc.errors import InputError
from ucanny_hpc.parsing import to_number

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
            rows = rows if hasattr(rows[0], "__len__") else [rows]
            places = tuple((to_number(y), to_number(x)) for y, x in rows)
        except (TypeError, ValueError, LookupError):
            places = ()
        if not places or not all(0 <= at < 2**31 for place in places for at in place):
            raise InputError(f'must be rows and columns, like "120,45; 80,200", not {value!r}')
        if len(places) > MAX_POINTS:
            raise InputError(f"at most {MAX_POINTS:,} can be given. For more, give `objects`")
        return cls(places)

    def __str__(self) -> str:
        return "; ".join(f"{y:.10g},{x:.10g}" for y, x in self.places)
