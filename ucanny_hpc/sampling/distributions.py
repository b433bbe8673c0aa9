"""Uncertain values: a number, or a uniform, normal or triangular distribution."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from ucanny_hpc.errors import InputError
from ucanny_hpc.parsing import format_number, to_call, to_number

if TYPE_CHECKING:
    import numpy as np

# Cutting a normal's tails here changes its SD by less than one part in a million.
NORMAL_REACH = 5.0
# The share of a normal's draws that may be moved up or down to a setting's limit.
NEGLIGIBLE_MASS = 0.005

_PARAMETERS = {
    "fixed": ("value",),
    "uniform": ("a", "b"),
    "normal": ("mean", "sd"),
    "triangular": ("a", "mode", "b"),
}
_FORMS = 'a number, "a:b", "normal(mean, sd)" or "triangular(a, mode, b)"'


@dataclass(frozen=True)
class Distribution:
    """The distribution of one scalar input. `parse(str(d))` equals `d`.

    >>> Distribution.parse("1:3").median
    2.0
    """

    kind: str
    parameters: tuple[float, ...]
    limits: tuple[float, float] = field(default=(-math.inf, math.inf), compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "parameters", tuple(map(to_number, self.parameters)))
        if self.kind not in _PARAMETERS:
            raise InputError(f"unknown distribution {self.kind!r}: give {_FORMS}")
        names = _PARAMETERS[self.kind]
        if len(self.parameters) != len(names):
            raise InputError(
                f"write {self.kind}({', '.join(names)}), with a point and not a comma in decimals"
            )
        if self.kind == "normal":
            if self.parameters[1] < 0:
                raise InputError(f"the SD in {self} is negative")
        elif list(self.parameters) != sorted(self.parameters):
            raise InputError(f"the values in {self} must be in rising order")

    @classmethod
    def fixed(cls, value: float) -> Distribution:
        return cls("fixed", (value,))

    @classmethod
    def uniform(cls, lowest: float, highest: float) -> Distribution:
        return cls("uniform", (lowest, highest))

    @classmethod
    def parse(cls, value: object) -> Distribution:
        """Read a number, "a:b", "normal(mean, sd)" or "triangular(a, mode, b)"."""
        if isinstance(value, Distribution):
            return value
        if isinstance(value, str):
            if call := to_call(value):
                return cls(*call)
            if value.count(":") == 1:
                return cls.uniform(*map(to_number, value.split(":")))
        try:
            return cls.fixed(to_number(value))
        except InputError:
            if isinstance(value, str) and "," in value:
                raise
            raise InputError(f"expected {_FORMS}, not {value!r}") from None

    def __str__(self) -> str:
        texts = [format_number(parameter) for parameter in self.parameters]
        if self.kind in ("fixed", "uniform"):
            return ":".join(texts)
        return f"{self.kind}({', '.join(texts)})"

    @property
    def lowest(self) -> float:
        """No draw is smaller than this."""
        if self.kind == "normal":
            return max(self.parameters[0] - NORMAL_REACH * self.parameters[1], self.limits[0])
        return self.parameters[0]

    @property
    def highest(self) -> float:
        """No draw is larger than this."""
        if self.kind == "normal":
            return min(self.parameters[0] + NORMAL_REACH * self.parameters[1], self.limits[1])
        return self.parameters[-1]

    @property
    def is_fixed(self) -> bool:
        return self.lowest == self.highest

    @property
    def median(self) -> float:
        return float(self.quantile(0.5))

    def fits(self, lowest: float, highest: float) -> bool:
        """Whether all draws lie between the limits, apart from a normal's far tails."""
        if self.kind != "normal" or self.parameters[1] == 0:
            return lowest <= self.lowest and self.highest <= highest
        mean, sd = self.parameters
        margins = (mean - lowest, highest - mean)
        outside = sum(math.erfc(margin / (sd * math.sqrt(2))) / 2 for margin in margins)
        return outside <= NEGLIGIBLE_MASS

    def within(self, lowest: float, highest: float) -> Distribution:
        """Return this distribution with its far tails clipped to the limits, which it must fit."""
        if not self.fits(lowest, highest):
            span = f"at least {lowest:g}" if math.isinf(highest) else f"{lowest:g} to {highest:g}"
            cure = ": give a smaller SD, or a range" if self.kind == "normal" else ""
            raise InputError(f"must be {span}, and {self} goes outside that{cure}")
        return replace(self, limits=(lowest, highest))

    def quantile(self, probability: np.ndarray | float) -> np.ndarray:
        """Map probabilities in [0, 1] to values in [lowest, highest]."""
        import numpy as np

        share = np.asarray(probability, dtype=np.float64)
        lowest, highest = self.lowest, self.highest
        width = highest - lowest
        if self.is_fixed:
            return np.full(share.shape, lowest)
        if self.kind == "uniform":
            values = lowest + share * width
        elif self.kind == "normal":
            from scipy.special import ndtri

            values = self.parameters[0] + self.parameters[1] * ndtri(share)
        else:
            mode = self.parameters[1]
            rising = lowest + np.sqrt(share * width * (mode - lowest))
            falling = highest - np.sqrt((1 - share) * width * (highest - mode))
            values = np.where(share * width < mode - lowest, rising, falling)
        return np.asarray(np.clip(values, lowest, highest))
