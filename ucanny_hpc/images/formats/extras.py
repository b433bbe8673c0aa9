"""Readers that are installed only on request."""

import importlib
from typing import Any

from ucanny_hpc.errors import InputError


def require(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"this format needs the {extra} extra: pip install 'ucanny_hpc[{extra}]'"
        ) from error
