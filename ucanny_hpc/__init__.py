"""Object areas from images, with their uncertainty, by Monte Carlo through Canny."""

import importlib
import sys
from typing import Any

from ucanny_hpc.errors import InputError, RunError, UcannyError

# The module of each function. It is imported on first use, which keeps this import instant.
_EXPORTS = {
    "budget": "api.budgeting",
    "canny": "api.edges",
    "compare": "api.comparing",
    "export": "api.exporting",
    "open": "api.opening",
    "preview": "api.previewing",
    "read_image": "images.reading",
    "replay": "api.replaying",
    "run": "api.running",
    "sizes": "api.sizing",
    "status": "api.status",
}

__all__ = ["InputError", "RunError", "UcannyError"]
__all__ += [name for name in _EXPORTS if name != "open"]  # `import *` must not hide the built-in

if "xarray" in sys.modules:  # then `.ucanny` costs little, and works on plain `xarray.open_zarr`
    importlib.import_module(f"{__name__}.api.accessor")


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_EXPORTS[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*__all__, *_EXPORTS, "__version__"})
