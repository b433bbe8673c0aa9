"""Gives each image of a sweep its own file of objects, by a pattern with a * in it."""

import functools
import glob
import re
from pathlib import Path
from typing import Any


def is_pattern(objects: Any) -> bool:
    return isinstance(objects, Path) and "*" in objects.name and not objects.exists()


class Partners:
    """The files that match a pattern, and what its * stands for in each."""

    def __init__(self, pattern: Path) -> None:
        self._pattern = pattern
        self._before, _, self._after = pattern.name.partition("*")

    @functools.cached_property
    def files(self) -> dict[str, Path]:
        found = self._pattern.parent.glob(f"{glob.escape(self._before)}*{glob.escape(self._after)}")
        return {
            path.name[len(self._before) : len(path.name) - len(self._after)]: path for path in found
        }

    def of(self, image: Any) -> Path:
        """The * is the image's name, or else the longest run of its words that some file has.

        If there is none, return the file that was expected, so that only this case fails.
        """
        if not isinstance(image, Path):
            return self._pattern
        breaks = sorted(
            {0, *(m for w in re.finditer(r"\d+|[^\W\d_]+", image.name) for m in w.span())}
        )
        parts = [image.name[a:b] for a in breaks for b in breaks if a < b]
        longest = max((len(part) for part in parts if part in self.files), default=0)
        found = {self.files[part] for part in parts if len(part) == longest and part in self.files}
        if len(found) == 1:
            return found.pop()
        return self._pattern.with_name(f"{self._before}{image.stem}{self._after}")
