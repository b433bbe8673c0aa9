"""Numbers as a metrologist writes them: u to two digits, and the rest to the same place."""

import math

import numpy as np

from ucanny_hpc.stats.stopping import last_place

ABSENT = "-"
DIGITS_WITHOUT_U = 6


def to_match(values: np.ndarray, u: np.ndarray, digits: int = 2) -> list[str]:
    """Write each value to the last decimal place of its uncertainty."""
    places = last_place(u, digits)
    return list(map(_to_place, np.asarray(values).tolist(), places.tolist()))


def _to_place(value: float, place: float) -> str:
    if math.isnan(value):
        return ABSENT
    if math.isnan(place):
        whole_digits = len(f"{abs(value):.0f}")
        precision = max(DIGITS_WITHOUT_U, whole_digits)
        return np.format_float_positional(value, precision, fractional=False, trim="-")
    return f"{round(value, -int(place)):z.{max(-int(place), 0)}f}"


def significant(values: np.ndarray, digits: int) -> list[str]:
    return to_match(values, np.abs(values), digits)


def fixed(values: np.ndarray, decimals: int) -> list[str]:
    return [ABSENT if math.isnan(value) else f"{value:z.{decimals}f}" for value in values.tolist()]


def percentages(fractions: np.ndarray) -> list[str]:
    """Rounded down, so that 100% means every sample and 95% is never short of it."""
    tenths = np.floor(np.round(1000 * fractions, 6))
    return [ABSENT if math.isnan(value) else f"{value / 10:g}%" for value in tenths.tolist()]


def probabilities(p: np.ndarray) -> list[str]:
    return ["<0.001" if small else text for small, text in zip(p < 0.001, fixed(p, 3), strict=True)]
