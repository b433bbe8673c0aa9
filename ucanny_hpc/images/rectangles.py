"""Parts of an image to leave out, such as a scale bar or a caption."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ucanny_hpc.errors import InputError
from ucanny_hpc.images.crop import Crop


@dataclass(frozen=True)
class Rectangles:
    parts: tuple[Crop, ...]

    @staticmethod
    def look_like(value: object) -> bool:
        """Whether a value is meant as rectangles, and not as the name of a file."""
        if not isinstance(value, str):
            return isinstance(value, Rectangles)
        return ":" in value and re.fullmatch(r"[-\d\s.:,;()\[\]]+", value) is not None

    @classmethod
    def parse(cls, value: object) -> Rectangles:
        """Read "440:, 0:200; 0:30, 0:90": each is written as a crop is."""
        return cls(tuple(Crop.parse(part) for part in str(value).split(";") if part.strip()))

    def __str__(self) -> str:
        return "; ".join(map(str, self.parts))

    def windows(self, shape: tuple[int, int]) -> list[tuple[slice, slice]]:
        """Return the slices of each rectangle, which must at least start inside the image."""
        for part in self.parts:
            if part.rows[0] >= shape[0] or part.columns[0] >= shape[1]:
                raise InputError(
                    f'The mask\'s rectangle "{part}" lies outside the image, which has {shape[0]} '
                    f"rows and {shape[1]} columns. Give rows first, then columns."
                )
        return [(slice(*part.rows), slice(*part.columns)) for part in self.parts]
