"""Readable names for a sweep's cases, safe as Zarr groups and as folders on any system."""

import hashlib
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ucanny_hpc.settings.values import is_array, to_plain

MAX_NAME_BYTES = 120
_SPEAK_FOR_THEMSELVES = ("image", "sampler", "filter", "hysteresis", "suppression")


def label_values(key: str, values: Sequence[Any]) -> list[str]:
    """Return a short text for each value of one swept setting, such as "sigma-1to2"."""
    paths = [value for value in values if isinstance(value, Path)]
    stems_differ = len({path.stem for path in paths}) == len(paths)
    folder = os.path.commonpath([path.parent for path in paths]) if paths else ""

    def label(position: int, value: Any) -> str:
        if is_array(value):
            return f"{key}-{position}"
        if isinstance(value, Path):
            text = value.stem if stems_differ else str(value.relative_to(folder))
        elif key == "segmenter" and value:
            text = str(value)
        else:
            text = str(to_plain(value)).removesuffix(".0").replace(":", "to").lower()
        return text if key in _SPEAK_FOR_THEMSELVES else f"{key}-{text}"

    return [label(position, value) for position, value in enumerate(values)]


def name_cases(labels: Sequence[Sequence[str]]) -> list[str]:
    """Join each case's labels. Names that would clash or be too long end in a hash."""
    names = ["_".join(map(_safe, parts)) for parts in labels]
    uses = Counter(name.casefold() for name in [*names, "zarr.json"])
    return [
        name
        if uses[name.casefold()] == 1 and len(name.encode()) <= MAX_NAME_BYTES
        else with_hash(name, parts)
        for name, parts in zip(names, labels, strict=True)
    ]


def _safe(label: str) -> str:
    text = unicodedata.normalize("NFC", label)
    kept = "".join(c if unicodedata.category(c)[0] in "LMN" or c in "._" else "-" for c in text)
    return re.sub("-+", "-", kept).strip("-._") or "case"


def with_hash(name: str, labels: Sequence[object]) -> str:
    digest = hashlib.sha256(ascii(list(labels)).encode()).hexdigest()[:10]
    return f"{name.encode()[: MAX_NAME_BYTES - 11].decode(errors='ignore')}-{digest}"
