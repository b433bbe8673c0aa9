"""The kinds of value that settings take, and how each is read from what a user typed."""

import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import PlainValidator

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.rectangles import Rectangles
from ucanny_hpc.images.units import Quantity
from ucanny_hpc.outlines.table import MEASURES, SHAPES
from ucanny_hpc.parsing import (
    ARRAY_MARKER,
    fold,
    format_number,
    suggest,
    to_call,
    to_integer,
    to_number,
)
from ucanny_hpc.sampling.distributions import Distribution
from ucanny_hpc.settings.methods import SOURCES

Reader = Callable[[Any], Any]


@dataclass(frozen=True)
class PoissonNoise:
    """Shot noise: variance = max(gain * (value - offset), 0) + read_noise^2, all in grey levels.

    An inverted image has a negative gain, and an offset above its values.
    """

    gain: float
    read_noise: float
    offset: float = 0.0  # the grey level of no light

    def __post_init__(self) -> None:
        if (self.gain < 0 and not self.offset) or self.read_noise < 0:
            raise InputError(f"the gain and read noise in {self} cannot be negative")

    def __str__(self) -> str:
        arguments = [self.gain, self.read_noise] + ([self.offset] if self.offset else [])
        return f"poisson({', '.join(map(format_number, arguments))})"


def read_as(reader: Reader, *words: str) -> PlainValidator:
    """Validate with `reader`, letting the given words through.

    If "none" is one of them, all of them stand for None: the setting is left unset.
    """

    def read(value: Any) -> Any:
        word = "none" if value is None else fold(value) if isinstance(value, str) else None
        if word in words:
            return None if "none" in words else word
        return reader(value)

    return PlainValidator(read)


def choice(*options: str) -> PlainValidator:
    """Validate one of several words, in any letter case."""

    def read(value: Any) -> str:
        word = re.sub(r"[_\s]", "-", fold(str(value)))
        if word not in options:
            raise InputError(f"{value!r} is not known. {suggest(word, options)}")
        return word

    return PlainValidator(read)


def number(lowest: float, highest: float = math.inf, convert: Reader = to_number) -> Reader:
    """Return a reader of numbers within limits."""

    def read(value: Any) -> Any:
        result = convert(value)
        if not lowest <= result <= highest:
            span = f"at least {lowest:,}" if math.isinf(highest) else f"{lowest:,} to {highest:,}"
            raise InputError(f"must be {span}, not {value}")
        return result

    return read


def integer(lowest: int, highest: float = math.inf) -> Reader:
    """Return a reader of whole numbers within limits."""
    return number(lowest, highest, to_integer)


def uncertain(lowest: float, highest: float = math.inf) -> Reader:
    """Return a reader of uncertain values within limits."""
    return lambda value: Distribution.parse(value).within(lowest, highest)


def odd_integer(value: Any) -> int:
    size = to_integer(value)
    if size > 0 and size % 2 == 0:
        raise InputError(f"must be odd, so that it has a centre: use {size - 1} or {size + 1}")
    return size


def boolean(value: Any) -> bool:
    word = fold(str(value))
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise InputError(f"expected true or false, not {value!r}")
    return word in ("true", "yes", "on", "1")


def index_or_name(value: Any) -> int | str:
    if isinstance(value, str) and re.search(r"[^\W\d]", value):
        return value.strip()
    return integer(0)(value)


def is_array(value: object) -> bool:
    return hasattr(value, "__array__") and getattr(value, "ndim", 0) > 0


def file_path(value: Any) -> Path:
    if isinstance(value, os.PathLike) or (isinstance(value, str) and value.strip()):
        return Path(value)
    raise InputError(f"expected the path of a file, not {value!r}")


def path_or_array(value: Any) -> Any:
    return value if is_array(value) or value == ARRAY_MARKER else file_path(value)


def mask_value(value: Any) -> Any:
    return Rectangles.parse(value) if Rectangles.look_like(value) else path_or_array(value)


def objects_value(value: Any) -> Any:
    """Read one of the SOURCES, or the user's objects as a path or an array."""
    if isinstance(value, str) and value != ARRAY_MARKER and not re.search(r"[./\\]", value):
        word = re.sub(r"[_\s]", "-", fold(value))
        if word not in SOURCES:
            raise InputError(
                f"{value!r} is not known, and is no file's name. {suggest(word, SOURCES)}"
            )
        return word
    return path_or_array(value)


def response_value(value: Any) -> str | float:
    if (word := fold(str(value))) in ("auto", "linear", "srgb"):
        return word
    if re.search(r"[^\W\d]{2}", word):
        raise InputError(f"{value!r} is not known. Give auto, linear, srgb, or a gamma such as 2.2")
    gamma = number(0.2, 5)(value)
    return "linear" if gamma == 1 else gamma


def measure_names(value: Any) -> str:
    """Read "all" or some measures, and give them in the table's order. Areas are always there."""
    typed = value if isinstance(value, list | tuple) else re.split(r"[\s,;]+", str(value).strip())
    names = {fold(str(name)).replace("-", "_") for name in typed}
    for name in sorted(names - {"all", *MEASURES}):
        raise InputError(f"{name!r} is not a measure. {suggest(name, MEASURES)}")
    if "all" in names or names >= set(SHAPES):
        return "all"
    return ", ".join(["area", *(name for name in SHAPES if name in names)])


def area_value(value: Any) -> float | Quantity:
    """Read an area in pixels, or in physical units until `Settings.calibrated` converts it."""
    area = Quantity.parse(value)
    in_pixels = area.unit in ("", "pixel")
    if "%" in str(value) or not (in_pixels or area.power == 2):
        raise InputError(f'expected an area, such as 50 (pixels) or "0.5 um^2", not {value!r}')
    size = number(0)(area.value)
    return size if in_pixels else area


def noise_model(value: Any) -> Any:
    """Read an SD, "poisson(gain, read_noise)", or a map as a path or an array."""
    if isinstance(value, PoissonNoise | os.PathLike) or is_array(value):
        return Path(value) if isinstance(value, os.PathLike) else value
    if isinstance(value, str):
        call = to_call(value)
        if call and call[0] == "poisson" and len(call[1]) in (2, 3):
            return PoissonNoise(*call[1])
        if not call and re.search(r"[/\\]|\.[^\W\d]\w+$", value.strip()):
            return Path(value)
        if re.search(r"[^-+.,\deE\s\N{MINUS SIGN}]", value):
            raise InputError(
                'expected an SD in grey levels, "auto", "poisson(gain, read_noise)" or the file '
                f"of an SD map, not {value!r}"
            )
    return number(0, 1e18)(number(0)(value))  # two steps, so that each message is plain


def is_auto(value: object) -> bool:
    """Unlike ==, this is safe for a setting that may hold an array."""
    return isinstance(value, str) and value == "auto"


def rounded(value: float) -> float:
    """Return an automatic choice as a user would type it, to three digits."""
    return float(f"{value:.3g}")


def to_plain(value: Any) -> Any:
    """Return a setting's value as the number, text or None that reads back as it."""
    if isinstance(value, Distribution) and value.kind == "fixed":
        return value.lowest
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Path) and len(value.parts) == 1 and not value.is_absolute():
        return f"./{value}"  # a bare name could read back as a word or a number
    return ARRAY_MARKER if is_array(value) else str(value)
