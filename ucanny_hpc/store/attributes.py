"""A study as a case's attributes, and the check that two studies are the same one."""

import functools
import hashlib
import json
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ucanny_hpc.errors import InputError
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.settings.sweep import SHARED
from ucanny_hpc.study.model import METHOD_VERSION, Study

PACKAGES = ("ucanny_hpc", "numpy", "numba", "scipy")
# The fields of a Study that are text, and are stored under their own names.
TEXT_FIELDS = (
    "image_hash",
    "image_dtype",
    "source",
    "pixel_size_source",
    "area_units",
    "length_units",
)
# These too, if they are not empty, with what each is a hash of.
SOURCE_HASHES = {"segmenter_hash": "segmenter's source", "objects_hash": "objects' outlines"}


class OtherStudy(InputError):
    """A store holds another study than the one asked for."""


@functools.cache
def _versions() -> str:
    return json.dumps({package: version(package) for package in PACKAGES})


def _identity(attributes: Mapping[str, Any], settings: Settings) -> dict[str, Any]:
    return {
        **settings.identity(),
        "image": f"{attributes['image_dtype']} pixels with hash {attributes['image_hash']}",
        **{title: attributes.get(name) for name, title in SOURCE_HASHES.items()},
        "numerical method": attributes["method_version"],
    }


def settings_text(settings: Settings) -> str:
    """Return the settings as JSON, less where they ran, so that equal runs make equal stores."""
    return json.dumps(
        settings.to_dict() | {name: Settings.model_fields[name].default for name in SHARED}
    )


def study_attributes(study: Study) -> dict[str, Any]:
    """Return attributes that netCDF could hold too: numbers, text and lists, but no tables."""
    attributes = {
        "method_version": METHOD_VERSION,
        "settings": settings_text(study.settings),
        "automatic": list(study.automatic),
        "origin": [int(position) for position in study.origin],
        "whole_shape": [int(size) for size in study.whole_shape or study.shape],
        "dropped": json.dumps({name: int(n) for name, n in study.reference.dropped.items()}),
        "versions": _versions(),
        **{name: getattr(study, name) for name in TEXT_FIELDS},
    }
    attributes |= {name: text for name in SOURCE_HASHES if (text := getattr(study, name))}
    identity = json.dumps(_identity(attributes, study.settings), sort_keys=True)
    return {**attributes, "study_hash": hashlib.sha256(identity.encode()).hexdigest()}


def stored_settings(attributes: Mapping[str, Any]) -> Settings:
    return Settings.from_json(attributes["settings"])


def require_equal(folder: Path, stored: Mapping[str, Any], asked: Mapping[str, Any]) -> None:
    """Refuse to add to a store that was made otherwise, showing each difference."""
    differences = [
        f"  {name}: {stored.get(name)} in the store, {asked.get(name)} now"
        for name in {**stored, **asked}
        if stored.get(name) != asked.get(name)
    ]
    if differences:
        raise OtherStudy(
            "\n".join(
                [
                    f"{folder} holds another study:",
                    *differences,
                    "Choose another output, or replace this one with --overwrite.",
                ]
            )
        )


def require_same_study(folder: Path, attributes: Mapping[str, Any], study: Study) -> None:
    if attributes["method_version"] != METHOD_VERSION:
        raise OtherStudy(
            f"{folder} was computed by numerical method {attributes['method_version']}, and this "
            f"version has method {METHOD_VERSION}. It can still be read, but not added to. Choose "
            "another output, or replace this one with --overwrite."
        )
    require_equal(
        folder,
        _identity(attributes, stored_settings(attributes)),
        _identity(study_attributes(study), study.settings),
    )
