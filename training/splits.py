"""The public images, and the part that each belongs to: train, validation or test.

A fifth is set aside for the test and a tenth guides choices and calibrates the confidence. The
part follows from a hash alone: of the paper for particles, whose images are alike within one, and
of the name for nuclei.
"""

import csv
import hashlib
from pathlib import Path

import numpy as np
from PIL import Image

KINDS = ("particles", "nuclei")


def part_of(key: str) -> str:
    tenth = int.from_bytes(hashlib.sha256(key.encode()).digest()[:8]) % 10
    return "test" if tenth < 2 else "validation" if tenth == 2 else "train"


def image_paths(data: Path, kind: str, part: str) -> list[Path]:
    names = sorted(path.stem.removesuffix("_mask") for path in data.glob(f"{kind}/*_mask.png"))
    keys = dict(zip(names, names, strict=True))
    if kind == "particles":
        with (data / kind / "papers.csv").open() as file:
            keys = {Path(row[0]).stem: row[1] for row in csv.reader(file)}
    return [data / kind / f"{name}.png" for name in names if part_of(keys[name]) == part]


def read_pair(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return an image in grey, and its authors' label image."""
    image = np.asarray(Image.open(path).convert("L"), np.float32)
    return image, np.asarray(Image.open(path.with_stem(f"{path.stem}_mask"))).astype(np.int32)
