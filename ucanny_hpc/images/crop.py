"""A rectangular part of an image."""

from __future__ import annotations

from dataclasses import dataclass

from ucanny_hpc.errors import InputError
from ucanny_hpc.parsing import to_integer

Span = tuple[int, int | None]


@dataclass(frozen=True)
class Crop:
    """Rows and columns as (first, one past the last); None runs to the image's edge."""

    rows: Span
    columns: Span

    @classmethod
    def parse(cls, value: object) -> Crop:
        """Read "10:200, 30:400", [[10, 200], [30, 400]] or two slices."""
        if isinstance(value, Crop):
            return value
        spans = value.strip(" []()").split(",") if isinstance(value, str) else value
        if isinstance(spans, list | tuple) and len(spans) == 2:
            rows, columns = map(_span, spans)
            if rows and columns:
                return cls(rows, columns)
        raise InputError(
            f'expected rows then columns, "top:bottom, left:right" such as "10:200, 30:400", '
            f"not {value!r}"
        )

    def __str__(self) -> str:
        return ", ".join(f"{start}:{stop or ''}" for start, stop in (self.rows, self.columns))

    def window(self, shape: tuple[int, int]) -> tuple[slice, slice]:
        """Return the slices that cut this part from an image, which must hold all of it."""
        for (start, stop), size in zip((self.rows, self.columns), shape, strict=True):
            if start >= size or (stop or size) > size:
                raise InputError(
                    f'crop "{self}" reaches outside the image, which has {shape[0]} rows and '
                    f"{shape[1]} columns. Give rows first, then columns."
                )
        return slice(*self.rows), slice(*self.columns)


def _span(value: object) -> Span | None:
    if isinstance(value, str):
        value = [end.strip() or None for end in value.split(":")]
    elif isinstance(value, slice) and value.step in (None, 1):
        value = [value.start, value.stop]
    if not isinstance(value, list | tuple) or len(value) != 2:
        return None
    start = 0 if value[0] is None else to_integer(value[0])
    stop = None if value[1] is None else to_integer(value[1])
    if start < 0 or (stop is not None and stop <= start):
        raise InputError(f"{start}:{stop or ''} must start at 0 or more, and end after its start")
    return start, stop
