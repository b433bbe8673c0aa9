"""Keys, numbers and text files as people type and save them."""

import difflib
import functools
import math
import numbers
import os
import re
import unicodedata
from collections.abc import Collection, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

from ucanny_hpc.errors import InputError

NUMBER = r"[-+]?(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?"
TIGHT_COMMA = re.compile(r"\d,\d")
COMMA_ADVICE = "write decimals with a point (0.5), and no comma between thousands"
# Stands in text for a mask or noise map that was given as an array.
ARRAY_MARKER = "<array>"


def user_path(path: str | os.PathLike[str]) -> Path:
    """Expand a leading ~ as a shell does. pathlib would raise on a name like "~old.tif"."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def read_text(path: Path) -> str:
    """Read UTF-8 text, with or without a byte-order mark, with any line ending."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it with the encoding UTF-8.") from None


def fold(text: str) -> str:
    """Remove differences of letter case, padding and typography from a typed value."""
    return unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").strip().lower()


def suggest(word: str, known: Collection[str]) -> str:
    """Return a sentence that names the nearest known word, or all of them if none is near."""
    nearest = difflib.get_close_matches(word, list(known), n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(known)}."


@functools.lru_cache(1024)
def _letters(key: str) -> str:
    return re.sub(r"[-_\s]", "", fold(key))


def match_keys(
    values: Mapping[Any, Any], known: Collection[str], what: str = "setting"
) -> dict[str, Any]:
    """Respell keys as in `known`, ignoring case, hyphens, underscores and spaces."""
    spelling = {_letters(key): key for key in known}
    matched: dict[str, Any] = {}
    for key, value in values.items():
        name = spelling.get(_letters(str(key)))
        if name is None:
            raise InputError(f"Unknown {what} {key!r}. {suggest(fold(str(key)), known)}")
        if name in matched:
            raise InputError(f"The {what} {name!r} is given twice. Keep one.")
        matched[name] = value
    return matched


def _decimal(value: object) -> Decimal:
    if isinstance(value, str):
        text = fold(value)
        if re.fullmatch(NUMBER, text) and math.isfinite(float(text)):
            return Decimal(text)
        if TIGHT_COMMA.search(text):
            raise InputError(f"{value!r} has a decimal comma: {COMMA_ADVICE}")
    elif isinstance(value, numbers.Integral) and not isinstance(value, bool):
        return _decimal(str(int(value)))
    elif isinstance(value, numbers.Real) and not isinstance(value, bool):
        return _decimal(repr(float(value)))
    raise InputError(f"expected a number, not {value!r}")


def to_number(value: object) -> float:
    """Read a finite number, which may be in quotes."""
    return float(_decimal(value)) + 0.0  # the sum turns -0.0 into 0.0


def to_integer(value: object) -> int:
    """Read a whole number, which may be in quotes or written like 1e6."""
    if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", fold(value)):
        raise InputError(f"{value!r} is ambiguous: write a whole number without separators")
    number = _decimal(value)
    if number != number.to_integral_value():
        raise InputError(f"expected a whole number, not {value!r}")
    return int(number)


def to_fraction(value: object) -> float:
    """Read a number, or a percentage such as "1%"."""
    if isinstance(value, str) and fold(value).endswith("%"):
        return float(_decimal(fold(value)[:-1]) / 100)
    return to_number(value)


def to_call(text: str) -> tuple[str, tuple[float, ...]] | None:
    """Read "name(1, 2)" as its name and numbers. Return None for any other form."""
    call = re.fullmatch(r"([a-z]+)\s*\((.*)\)", fold(text))
    if call is None:
        return None
    name, arguments = call.groups()
    if mixes_commas(arguments):
        raise InputError(f"{text!r} seems to have a decimal comma: {COMMA_ADVICE}")
    return name, tuple(to_number(argument) for argument in arguments.split(","))


def mixes_commas(text: str) -> bool:
    """Whether a list such as "1,5, 2" uses commas both within numbers and between them."""
    return bool(TIGHT_COMMA.search(text) and re.search(r",\s+\S|;", text) and "." not in text)


def format_number(value: float) -> str:
    """Write the shortest text that reads back as exactly this number."""
    return repr(float(value)).removesuffix(".0")
