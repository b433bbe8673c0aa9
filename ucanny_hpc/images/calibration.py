"""Deciding whether what a file declares is a pixel size."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ucanny_hpc.images.units import PixelSize, metres_in

# No screen or printer default is finer than this, so a finer resolution was measured.
FINEST_DEFAULT_DPI = 2400
COARSEST_MEASURED_DPI = 200
SCREEN_DPI = (72, 96)
METRIC_DPI = 254  # a print default too, but also the 0.1 mm that someone may have typed
PRINT_DPI = (150, 180, 220, 240, 250, 300, 350, 360, 400, 600, 720, 1200, 1440, 2400)
# The error of single precision, and of the fractions in which ImageJ stores a size.
STORAGE_ERROR = 7e-7
CONVERSION_ERROR = 3e-4  # 72 dpi is also written as 28.34 and 28.35 to the centimetre

Length = tuple[Any, Any]  # a value and a unit, as a file gives them


@dataclass(frozen=True)
class Calibration:
    """A pixel size or its absence, and the reason in words."""

    pixel_size: PixelSize | None = None
    source: str = "the file has none"

    @classmethod
    def declared(cls, row: Length, column: Length, source: str) -> Calibration:
        """Interpret a file's row and column spacing, which need not be lengths at all."""
        try:
            size = PixelSize.from_lengths(*[(float(v), str(unit)) for v, unit in (row, column)])
        except (TypeError, ValueError):
            spacing = " by ".join(f"{value} {unit!r}" for value, unit in (row, column))
            return cls(None, f"{source} gives {spacing}, which is not a size")
        return cls(PixelSize(_as_typed(size.row), _as_typed(size.column), size.unit), source)

    @classmethod
    def from_resolution(cls, rows: float, columns: float, unit: str, source: str) -> Calibration:
        """Interpret pixels per unit, which most programs fill with a screen or print default."""
        metres = metres_in(unit)
        if metres is None or not (rows > 0 and columns > 0):
            return cls()
        dpi = columns * 0.0254 / float(metres)
        is_default = dpi < COARSEST_MEASURED_DPI or _is_near(dpi, (*PRINT_DPI, METRIC_DPI), 0.005)
        if dpi > FINEST_DEFAULT_DPI * 1.005 or not (unit == "inch" or is_default):
            return cls.declared((1 / rows, unit), (1 / columns, unit), source)
        return cls._default(dpi)

    @classmethod
    def _default(cls, dpi: float) -> Calibration:
        return cls(None, f"{dpi:.0f} dpi is taken for a screen or print resolution")

    def unless_converted(self, defaults: Sequence[float]) -> Calibration:
        """Drop a size that is one of these resolutions, in dpi, converted to another unit."""
        if not (size := self.pixel_size):
            return self
        dpi = 0.0254 / (size.column * float(metres_in(size.unit) or 1))
        is_default = size.row == size.column and _is_near(dpi, defaults, CONVERSION_ERROR)
        return self._default(dpi) if is_default else self

    def transposed(self) -> Calibration:
        size = self.pixel_size
        return Calibration(size and PixelSize(size.column, size.row, size.unit), self.source)


def _is_near(dpi: float, defaults: Sequence[float], tolerance: float) -> bool:
    return any(abs(dpi / default - 1) < tolerance for default in defaults)


def _as_typed(size: float) -> float:
    """Return the shortest decimal within the error of storage: 0.65 for 0.6500000357."""
    candidates = (float(f"{size:.{digits}g}") for digits in range(1, 9))
    return next((c for c in candidates if abs(c - size) <= STORAGE_ERROR * abs(size)), size)
