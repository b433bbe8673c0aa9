"""Stores of several images whose objects have known diameters."""

import json

import numpy as np
from drawn_runs import write_run

from ucanny_hpc.api import opening
from ucanny_hpc.parsing import to_fraction
from ucanny_hpc.store.case import Case
from ucanny_hpc.store.group import group_metadata, write_group

SAMPLES = 200


def diameters(images, objects, seed=0):
    return np.random.default_rng(seed).lognormal(np.log(20), 0.25, (images, objects))


def write_specimen(folder, sizes, names=None, **settings):
    """Store an image for each row of diameters. Each image draws its own scale."""
    names = names or [f"{index}.tif" for index in range(len(sizes))]
    cases = {f"case{index}": {"image": name} for index, name in enumerate(names)}
    folder.mkdir()
    write_group(folder, group_metadata({"cases": json.dumps(cases), "failed": "{}"}, {}))
    rng = np.random.default_rng(len(folder.name))
    for (case, swept), own in zip(cases.items(), sizes, strict=True):
        scale = rng.normal(1, to_fraction(settings.get("pixel_size_uncertainty", 0)), SAMPLES)
        area = np.pi / 4 * (scale[:, None] * own) ** 2
        identity = {"source": f"/data/{swept['image']}", "image_hash": own.tobytes().hex()[:64]}
        write_run(folder / case, area, draws={"scale": scale}, swept=swept, **identity, **settings)
        Case.open(folder / case).arrays["sweep_layer"].write(np.arange(own.size) + 1)
    return opening.open(folder)
