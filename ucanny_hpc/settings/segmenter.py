"""The name of a user's own segmenter, and the folder that holds it. Nothing here imports it."""

import re
import sys
import sysconfig
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from ucanny_hpc.errors import InputError
from ucanny_hpc.parsing import user_path

_NAME = re.compile(
    r"(?P<folder>.*/)?(?P<module>[\w-]+(?:\.[\w-]+)*?)(?:\.py)?\s*:\s*(?P<function>\w+(?:\.\w+)*)"
)


@dataclass(frozen=True)
class Segmenter:
    """A function from an image to labels. Where it lies is no part of a study's identity."""

    module: str
    function: str
    folder: Path | None = field(default=None, compare=False)
    fingerprint: str = field(default="", compare=False)  # of the only source that will do, if any

    @classmethod
    def parse(cls, value: Any) -> Self:
        """Read "module:function", "folder/file.py:function" or the function itself."""
        if isinstance(value, cls):
            return value
        if callable(value):
            value = _name_of(value)
        parts = _NAME.fullmatch(value.strip()) if isinstance(value, str) else None
        if parts is None:
            raise InputError(
                'expected "module:function", such as "watershed:segment" for the function '
                f"segment in watershed.py, not {value!r}"
            )
        folder = Path(parts["folder"]) if parts["folder"] else None
        return cls(parts["module"], parts["function"], folder)

    def __str__(self) -> str:
        return f"{self.module}:{self.function}"

    def with_folder(self) -> str:
        """Return text that names this segmenter from any working folder."""
        return str(self.folder / str(self) if self.folder else self)

    def located(self, base: Path) -> Self:
        """Look for the module in `base`, then in the working folder, then on Python's path."""
        if self.folder is not None:
            return replace(self, folder=base / user_path(self.folder))
        if self.module == "__main__":
            return self
        folders = (base, Path.cwd(), *(Path(entry).absolute() for entry in sys.path))
        found = next((folder for folder in folders if source_file(folder, self.module)), None)
        return replace(self, folder=None if found and _is_installed(found) else found)


def source_file(folder: Path, module: str) -> Path | None:
    """Return the file of a module or package under a folder, if it is there."""
    stem = folder.joinpath(*module.split("."))
    files = (stem / "__init__.py", stem.with_name(f"{stem.name}.py"))
    return next((file for file in files if file.is_file()), None)


def _is_installed(folder: Path) -> bool:
    standard = folder.is_relative_to(sysconfig.get_path("stdlib"))
    return standard or folder.name in ("site-packages", "dist-packages")


def _name_of(function: Any) -> str:
    module, name = (getattr(function, key, "") for key in ("__module__", "__name__"))
    if getattr(sys.modules.get(module), name, None) is not function:
        raise InputError(
            "workers find a segmenter by its name, so define it with def at the top level of a "
            "file or notebook. A lambda, a partial, a method or a nested function has none"
        )
    return f"{module}:{name}"
