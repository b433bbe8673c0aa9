"""Reading a profile's YAML, so that nothing which was typed is dropped in silence."""

import logging
import os
import re
from pathlib import Path
from typing import Any

import yaml

from ucanny_hpc.errors import InputError
from ucanny_hpc.parsing import read_text
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.slurm.profile import Profile

logger = logging.getLogger(__name__)

# A path may have whole parts that are variables, as in /scratch/$USER. Any other $ is text.
VARIABLE = re.compile(r"\$(\w+|\{\w+\})", re.ASCII)
# What a file of Dask's configuration may hold for other uses.
_OTHER_SECTIONS = ("distributed", "htcondor", "local", "lsf", "moab", "oar", "pbs", "sge")
# YAML takes a pasted directive for a comment. As an item of a list, its meaning is plain.
_PASTED_ITEM = re.compile(r"^( *- +)#SBATCH +", re.MULTILINE)
_DIRECTIVE = re.compile(r"^[^#\n]*#SBATCH[ \t]+(-[^\s'\",\]]+)", re.MULTILINE)


def profile_for(settings: Settings) -> Profile:
    """Read the profile that the settings name, which must ask for the device that they name."""
    profile = read_profile(Path(settings.cluster))
    if settings.on_gpu and not profile.gpus:
        raise InputError(
            f"device is cuda, but {settings.cluster} has no `gpus`. Add a line like 'gpus: 1', as "
            "in slurm/gpu.yaml, or set device to cpu."
        )
    if profile.gpus and not settings.on_gpu:
        raise InputError(
            f"{settings.cluster} asks for GPUs, which device cpu would leave idle. Set device to "
            "cuda, or use a profile without `gpus`."
        )
    return profile


def read_profile(path: Path) -> Profile:
    """Read a profile, with its keys at the top, under `jobqueue: slurm:`, or both."""
    text = read_text(path).replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a site's web page
    try:
        # Every value stays text: YAML would read 12:00:00 as 43200, which SLURM takes as minutes.
        document = yaml.load(_PASTED_ITEM.sub(r"\1", text), _TextLoader)
        profile = Profile.read(_lift(_lift(document, "jobqueue"), "slurm"))
        _require_directives(text, profile)
        folders = {
            key: str(path.absolute().parent / _expand(folder))
            for key in ("log_directory", "shared_temp_directory")
            if (folder := getattr(profile, key))
        }
        return profile.model_copy(update=folders | {"name": None})
    except yaml.YAMLError as error:
        raise InputError(
            f"{path} is not valid YAML: {error}\nWrite 'key: value', and indent with spaces."
        ) from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _lift(document: Any, heading: str) -> Any:
    """Bring the keys under a heading up beside it."""
    if not isinstance(document, dict) or not isinstance(inner := document.get(heading), dict):
        return document
    beside = {key: value for key, value in document.items() if key != heading}
    if others := [key for key in _OTHER_SECTIONS if beside.pop(key, None)]:
        logger.warning("These sections of the profile are not used: %s.", ", ".join(others))
    if twice := beside.keys() & inner.keys():
        raise InputError(f"The key {min(twice)!r} is given twice. Keep one.")
    return beside | inner


def _require_directives(text: str, profile: Profile) -> None:
    kept = " ".join(profile.job_extra_directives + profile.for_driver().job_extra_directives)
    for option in _DIRECTIVE.findall(text):
        if option not in kept:
            raise InputError(
                f"'#SBATCH {option}' would not reach SLURM from where it stands. Make it an item "
                "of the list job-extra-directives, or remove it."
            )


class _TextLoader(yaml.BaseLoader):
    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        keys = [key.value for key, _ in node.value]
        if len(keys) > len(mapping):
            raise InputError(f"The key {max(keys, key=keys.count)!r} is given twice. Keep one.")
        return mapping


def _expand(path: str) -> str:
    parts = path.split("/")
    for position, part in enumerate(parts):
        if VARIABLE.fullmatch(part):
            parts[position] = os.path.expandvars(part)
            if parts[position] == part:
                raise InputError(f"The variable {part} in {path} is not set.")
    return os.path.expanduser("/".join(parts))  # noqa: PTH111 (pathlib raises on "~name")
