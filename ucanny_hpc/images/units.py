"""Lengths and areas with units, and the physical size of a pixel."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from decimal import Decimal

from ucanny_hpc.errors import InputError
from ucanny_hpc.parsing import COMMA_ADVICE, NUMBER, TIGHT_COMMA, fold, format_number, to_number

# Spelled as `fold` leaves them, which turns the micro sign into the Greek letter.
_SPELLINGS = {
    "1e-12": "pm picometre",
    "1e-10": "å angstrom ångström",
    "1e-9": "nm nanometre",
    "1e-6": "um \N{GREEK SMALL LETTER MU}m micron micrometre",
    "1e-3": "mm millimetre",
    "1e-2": "cm centimetre",
    "0.0254": "in inch inche",
    "1": "m metre",
    "1e3": "km kilometre",
}
_METRES = {name: Decimal(size) for size, names in _SPELLINGS.items() for name in names.split()}
_REPORTED_UNITS = ("m", "mm", "um", "nm")
_SMALLEST_METRES, _LARGEST_METRES = Decimal("1e-15"), Decimal("1e9")
_LENGTH = rf"({NUMBER})\s*([^\W\d]*)(?:\s*(?:/|per)\s*(?:px|pixel))?"
_PIXELS = "(?:px|pixels?)"
_EXAMPLES = (
    'such as "0.65 um", "500 nm / 153 px" for a scale bar, or "0.5 x 0.25 um" for a row\'s height '
    "and a column's width"
)
# Each end of a scale bar is read to the nearest pixel: two rectangular errors of width 1.
BAR_READING_U = math.sqrt(2 / 12)
SHORTEST_BAR = 10


def metres_in(unit: str) -> Decimal | None:
    """Return the length of a unit, or None if it is not a unit of length."""
    name = fold(unit).replace("meter", "metre")
    return _METRES.get(name.removesuffix("s") if len(name) > 3 else name)


@dataclass(frozen=True)
class Quantity:
    """A number as it was typed: bare, or with the unit of a length or an area."""

    value: float
    unit: str = ""  # of length, or "pixel"
    power: int = 1

    @classmethod
    def parse(cls, value: object) -> Quantity:
        """Read "0.9", "90%", "5 um", "20 um^2" or "50 px"."""
        if isinstance(value, Quantity):
            return value
        parts = re.fullmatch(rf"({NUMBER})\s*(%|[^\W\d]+)\s*((?:\^|\*\*)?2)?", fold(str(value)))
        if not parts:
            return cls(to_number(value))
        number, unit = to_number(parts[1]), parts[2]
        if unit == "%":
            return cls(number / 100)
        if re.fullmatch(_PIXELS, unit):
            return cls(number, "pixel")
        _unit_length(unit)
        return cls(number, unit, 2 if parts[3] else 1)

    def __str__(self) -> str:
        return f"{format_number(self.value)} {self.unit}{'^2' * (self.power == 2)}".strip()

    def in_units(self, units: str) -> float:
        """Return the value in a result's units, such as "um^2". A bare number already is."""
        unit, _, power = units.partition("^")
        if not self.unit or self.unit == units == "pixel":
            return self.value
        own, other = metres_in(self.unit), metres_in(unit)
        if own is None or other is None or self.power != int(power or 1):
            needed = {"1": "a plain number", "pixel": "pixels, for want of a pixel size"}
            raise InputError(f"{self} cannot be expressed in {needed.get(units, units)}.")
        return float(Decimal(repr(self.value)) * (own / other) ** self.power)


@dataclass(frozen=True)
class PixelSize:
    """The distance between rows and between columns.

    Equal sizes are equal values, however they were written: the unit becomes the largest of
    m, mm, um and nm in which both distances are at least 0.1.

    >>> PixelSize.parse("650 nm")
    PixelSize(row=0.65, column=0.65, unit='um')
    """

    row: float
    column: float
    unit: str
    bar_pixels: float | None = None  # the length of the scale bar that it was read from

    def __post_init__(self) -> None:
        sizes = [_to_metres(size, self.unit) for size in (self.row, self.column)]
        unit = next((u for u in _REPORTED_UNITS if min(sizes) * 10 >= _METRES[u]), "nm")
        object.__setattr__(self, "row", float(sizes[0] / _METRES[unit]))
        object.__setattr__(self, "column", float(sizes[1] / _METRES[unit]))
        object.__setattr__(self, "unit", unit)

    @classmethod
    def from_lengths(cls, row: tuple[float, str], column: tuple[float, str]) -> PixelSize:
        """Combine two (value, unit) lengths whose units may differ."""
        ratio = _to_metres(*column) / _to_metres(1, row[1])
        return cls(row[0], float(ratio), row[1])

    @classmethod
    def parse(cls, value: object) -> PixelSize:
        """Read "0.65 um", "0.5 x 0.25 um" or ["500 nm", "0.25 um"]; the row size comes first."""
        if isinstance(value, PixelSize):
            return value
        text = fold(" x ".join(map(str, value)) if isinstance(value, list | tuple) else str(value))
        if TIGHT_COMMA.search(text) and text.count(".") < 2:
            raise InputError(f"{value!r} seems to have a decimal comma: {COMMA_ADVICE}")
        if bar := re.fullmatch(rf"({NUMBER})\s*([^\W\d]+)\s*[/=]\s*({NUMBER})\s*{_PIXELS}", text):
            return cls._from_bar(float(bar[1]), bar[2], float(bar[3]))
        if square := re.fullmatch(_LENGTH, text):
            row, row_unit, column, column_unit = square.groups() * 2
        elif pair := re.fullmatch(rf"{_LENGTH}\s*[x\N{{MULTIPLICATION SIGN}},]\s*{_LENGTH}", text):
            row, row_unit, column, column_unit = pair.groups()
        else:
            raise InputError(f"expected a length {_EXAMPLES}, not {value!r}")
        if not column_unit:
            raise InputError(f"{value!r} needs a unit, {_EXAMPLES}")
        return cls.from_lengths((float(row), row_unit or column_unit), (float(column), column_unit))

    @classmethod
    def _from_bar(cls, length: float, unit: str, pixels: float) -> PixelSize:
        if pixels != 1 and not pixels >= SHORTEST_BAR:
            raise InputError(f"a scale bar must be {SHORTEST_BAR} pixels or more, not {pixels:g}")
        size = float(f"{length / pixels:.12g}")  # so that its text reads back the same in any unit
        return cls(size, size, unit, None if pixels == 1 else pixels)

    def __str__(self) -> str:
        if self.bar_pixels:
            length = self.row * self.bar_pixels
            return f"{length:.10g} {self.unit} / {format_number(self.bar_pixels)} px"
        sizes = dict.fromkeys(format_number(size) for size in (self.row, self.column))
        return f"{' x '.join(sizes)} {self.unit}"

    @property
    def area(self) -> float:
        """One pixel's area, in the unit squared."""
        return self.row * self.column

    @property
    def reading_uncertainty(self) -> float:
        """The relative standard uncertainty of having read it from a scale bar."""
        return BAR_READING_U / self.bar_pixels if self.bar_pixels else 0.0


def _unit_length(unit: str) -> Decimal:
    if (metres := metres_in(unit)) is None:
        raise InputError(f"{unit!r} is not a unit of length: use nm, um, mm, cm or m")
    return metres


def _to_metres(size: float, unit: str) -> Decimal:
    # Decimal arithmetic, because in binary 650 * 1e-3 is not 0.65.
    factor = _unit_length(unit)
    metres = Decimal(repr(float(size))) * factor if math.isfinite(size) else Decimal(0)
    if not _SMALLEST_METRES <= metres <= _LARGEST_METRES:
        raise InputError(f"a pixel's size must be 1e-15 to 1e9 m, not {size:g} {unit}")
    return metres
