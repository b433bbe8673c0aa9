"""The conditions of `keep`. They are parsed here, and never evaluated as code."""

import itertools
import operator
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.units import Quantity
from ucanny_hpc.results.objects import Column

COMPARISONS = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}
_TYPOGRAPHY = str.maketrans(
    {"≤": "<=", "≥": ">=", "≠": "!="} | dict.fromkeys("\u201c\u201d\u2018\u2019", '"')
)
_TOKEN = re.compile(rf"""("[^"]*"|'[^']*'|{"|".join(COMPARISONS)}|\b(?:and|or)\b)""", re.I)
_MIRRORED = str.maketrans("<>", "><")
_FORM = (
    'Compare a column with a value, as in "solidity > 0.9" or "2 um < diameter < 10 um". '
    'Join comparisons with "and" or "or", and put text in quotes.'
)


class Comparison(NamedTuple):
    column: str
    sign: str
    value: Quantity | str

    def test(self, read: Callable[[str], Column]) -> tuple[np.ndarray, str]:
        """Return which objects pass, and the comparison with the unit that a bare number took."""
        values, units = read(self.column)
        holds_text = values.dtype.kind in "UOT"
        if holds_text != isinstance(self.value, str):
            kind = "text, which goes in quotes" if holds_text else "numbers"
            raise InputError(f"{self.column} holds {kind}.")
        if isinstance(self.value, str):
            limit, shown = self.value, f'"{self.value}"'
            return COMPARISONS[self.sign](values, limit), f"{self.column} {self.sign} {shown}"
        implied = "" if self.value.unit or units == "1" else f" {units}"
        passed = COMPARISONS[self.sign](values, self.value.in_units(units))
        return passed, f"{self.column} {self.sign} {self.value}{implied}"


class Condition:
    """Comparisons joined by "and" and "or", of which "and" binds the tighter."""

    def __init__(self, text: str) -> None:
        self.text = text
        pieces = _TOKEN.split(str(text).translate(_TYPOGRAPHY))
        tokens = [piece.strip() for piece in pieces if piece.strip()]
        try:
            self._alternatives = [
                [comparison for chain in _split(part, "and") for comparison in _comparisons(chain)]
                for part in _split(tokens, "or")
            ]
        except InputError as error:
            raise InputError(f"keep {text!r}: {str(error).rstrip('.')}. {_FORM}") from None
        self.columns = {each.column for part in self._alternatives for each in part}

    def test(self, read: Callable[[str], Column]) -> tuple[np.ndarray, str]:
        """Return which objects pass, and the condition as it was understood."""
        try:
            tested = [[each.test(read) for each in part] for part in self._alternatives]
        except InputError as error:
            raise InputError(f"keep {self.text!r}: {error}") from None
        passed = np.any([np.all([each[0] for each in part], axis=0) for part in tested], axis=0)
        return passed, " or ".join(" and ".join(each[1] for each in part) for part in tested)


def _split(tokens: list[str], word: str) -> list[list[str]]:
    parts: list[list[str]] = [[]]
    for token in tokens:
        if token.lower() == word:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def _comparisons(chain: list[str]) -> list[Comparison]:
    operands, signs = chain[::2], chain[1::2]
    if not signs or len(operands) == len(signs) or not set(signs) <= set(COMPARISONS):
        raise InputError(f"{' '.join(chain)!r} is no comparison")
    comparisons = []
    for sign, (left, right) in zip(signs, itertools.pairwise(operands), strict=True):
        if left.isidentifier():
            comparisons.append(Comparison(left.lower(), sign, _value(right)))
        elif right.isidentifier():
            comparisons.append(Comparison(right.lower(), sign.translate(_MIRRORED), _value(left)))
        else:
            raise InputError(f"neither {left!r} nor {right!r} is the name of a column")
    return comparisons


def _value(token: str) -> Quantity | str:
    return token[1:-1] if re.fullmatch(r"""(["']).*\1""", token) else Quantity.parse(token)
