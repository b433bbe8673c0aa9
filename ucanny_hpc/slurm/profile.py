"""A site's profile: a YAML file with dask-jobqueue's keys for a SLURM job."""

import math
import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml
from dask.utils import parse_bytes

from ucanny_hpc.errors import InputError
from ucanny_hpc.parsing import fold, match_keys, read_text
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.settings.values import boolean, integer

# A path may have whole parts that are variables, as in /scratch/$USER. Any other $ is text.
VARIABLE = re.compile(r"\$(\w+|\{\w+\})", re.ASCII)


@dataclass(frozen=True)
class Profile:
    """One job's resources and environment, and how many such jobs to run."""

    cores: int
    memory: str
    gpus: int | None = None
    gpu_type: str | None = None
    processes: int | None = None
    jobs: int | None = None
    n_workers: int | None = None
    queue: str | None = None
    account: str | None = None
    walltime: str = "00:30:00"
    job_cpu: int | None = None
    job_mem: str | None = None
    job_extra_directives: list[str] = field(default_factory=list)
    job_directives_skip: list[str] = field(default_factory=list)
    shebang: str = "#!/usr/bin/env bash"
    job_script_prologue: list[str] = field(default_factory=list)
    python: str = sys.executable
    interface: str | None = None
    nanny: bool = True
    death_timeout: int = 60
    worker_extra_args: list[str] = field(default_factory=list)
    local_directory: str | None = None
    log_directory: str | None = None
    shared_temp_directory: str | None = None
    scheduler_options: dict[str, Any] = field(default_factory=dict)
    driver: dict[str, Any] = field(default_factory=dict)

    @property
    def processes_per_job(self) -> int:
        """By default the least divisor of `cores` that leaves a process four threads at most."""
        if self.gpus:
            return self.gpus
        least = math.ceil(self.cores / 4)
        return self.processes or next(n for n in range(least, self.cores + 1) if not self.cores % n)

    @property
    def threads_per_job(self) -> int:
        return self.gpus or self.cores

    def job_count(self, workers: int | None) -> int:
        """`workers` counts cores or GPUs, as it does on one machine, and overrides the profile."""
        if workers:
            return math.ceil(workers / self.threads_per_job)
        return self.jobs or math.ceil((self.n_workers or 1) / self.processes_per_job)

    def total_cores(self, workers: int | None) -> int:
        return self.threads_per_job * self.job_count(workers)

    def for_driver(self) -> "Profile":
        small = replace(self, cores=1, memory="4GiB", processes=1, job_cpu=None, job_mem=None)
        return replace(small, gpus=None, gpu_type=None, **self.driver)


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
    """Read a profile, with its keys at the top or under `jobqueue: slurm:`."""
    text = read_text(path).replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a site's web page
    try:
        # Every value stays text: YAML would read 12:00:00 as 43200, which SLURM takes as minutes.
        document = yaml.load(text, _TextLoader)
        for heading in ("jobqueue", "slurm"):
            if isinstance(document, dict) and heading in document:
                document = document[heading]
        values = _read_keys(document, _READERS)
        for key, example in (("cores", "16"), ("memory", "32 GB")):
            if key not in values:
                raise InputError(f"Say what one job needs with a line like '{key}: {example}'.")
        values.pop("name", None)  # jobs are named after their store, so that a resume finds them
        values.pop("worker_command", None)
        for key in ("log_directory", "shared_temp_directory"):
            if key in values:
                values[key] = str(path.absolute().parent / _expand(values[key]))
        profile = Profile(**values)
        _check_shares(profile)
        return profile
    except yaml.YAMLError as error:
        raise InputError(
            f"{path} is not valid YAML: {error}\nWrite 'key: value', and indent with spaces."
        ) from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _check_shares(profile: Profile) -> None:
    if profile.gpus:
        if profile.processes not in (None, profile.gpus):
            raise InputError("A job has one process for each of its `gpus`. Remove `processes`.")
        if profile.cores < profile.gpus:
            raise InputError(f"Each GPU needs a core. Set `cores` to {profile.gpus} or more.")
    elif profile.gpu_type:
        raise InputError("`gpu-type` needs a number of GPUs too, in a line like 'gpus: 1'.")
    elif profile.cores % profile.processes_per_job:
        raise InputError(
            f"{profile.cores} cores cannot be shared evenly by {profile.processes} processes."
        )


class _TextLoader(yaml.BaseLoader):
    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        keys = [key.value for key, _ in node.value]
        if len(keys) > len(mapping):
            raise InputError(f"The key {max(keys, key=keys.count)!r} is given twice. Keep one.")
        return mapping


def _read_keys(mapping: Any, readers: dict[str, Callable[[Any], Any]]) -> dict[str, Any]:
    if not isinstance(mapping, dict):
        raise InputError("Expected lines of 'key: value', with a space after each colon.")
    # An empty list is kept for a known key: under `driver` it clears what the workers have.
    given = {
        key: value
        for key, value in mapping.items()
        if value not in _EMPTY and (value != [] or _plain(key) in readers)
    }
    for key in given:
        if advice := _OTHER_KEYS.get(_plain(key)):
            raise InputError(f"{key!r} is not a profile key. {advice}")
    values = {}
    for key, value in match_keys(given, readers, "profile key").items():
        try:
            values[key.replace("-", "_")] = readers[key](value)
        except InputError as error:
            raise InputError(f"{key}: {str(error).rstrip('.')}.".replace("?.", "?")) from None
    return values


def _plain(key: str) -> str:
    return fold(key).replace("_", "-")


def _expand(path: str) -> str:
    parts = path.split("/")
    for position, part in enumerate(parts):
        if VARIABLE.fullmatch(part):
            parts[position] = os.path.expandvars(part)
            if parts[position] == part:
                raise InputError(f"The variable {part} in {path} is not set.")
    return os.path.expanduser("/".join(parts))  # noqa: PTH111 (pathlib raises on "~name")


def _text(pattern: str, expected: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        if not isinstance(value, str) or not re.fullmatch(pattern, value.strip(), re.ASCII):
            raise InputError(f"expected {expected}, not {value!r}")
        return value.strip()

    return read


_line = _text(r"[^\x00-\x1f]+", "one line of text")
_name = _text(r"[\w.,:@+/-]+", "a name without spaces or quotes")
_count = integer(1, 100_000)


def _lines(value: Any) -> list[str]:
    items = value if isinstance(value, list) else [value]
    for item in items:
        if not isinstance(item, str):
            raise InputError(f"expected a list of lines; put quotes around {item!r}")
    return [line for item in items for line in item.rstrip("\n").split("\n")]


def _memory(value: Any) -> str:
    size = _text(r"(?i)\d+(\.\d+)? *[kmgt](i?b?)", "a size with its unit, like '32 GB'")
    text = size(fold(value) if isinstance(value, str) else value)
    if parse_bytes(text) < 2**28:
        raise InputError(f"{value} is too little for Python and its libraries; give 1 GB or more")
    return text


def _walltime(value: Any) -> str:
    clock = r"(?i)(\d+-)?\d+(:\d+){0,2}|unlimited|infinite"
    return _text(clock, "a time like 04:00:00, or 2-00:00:00 for two days")(value)


def _dashboard_address(value: Any) -> str:
    address = _text(
        r"((127\.0\.0\.1|localhost)?:)?\d{1,5}",
        "a port on loopback like 127.0.0.1:8787 (reach it with ssh -L)",
    )(value)
    return f"127.0.0.1:{integer(0, 65535)(address.split(':')[-1])}"


_EMPTY: tuple[Any, ...] = ("", "~", "null", "Null", "NULL", "None", {})
_SCHEDULER_READERS: dict[str, Callable[[Any], Any]] = {
    "host": _name,
    "interface": _name,
    "port": integer(0, 65535),
    "contact-address": _name,
    "dashboard-address": _dashboard_address,
}
_JOB_READERS: dict[str, Callable[[Any], Any]] = {
    "cores": _count,
    "memory": _memory,
    "queue": _name,
    "account": _name,
    "walltime": _walltime,
    "job-cpu": _count,
    "job-mem": _name,
    "job-extra-directives": _lines,
    "job-directives-skip": _lines,
    "job-script-prologue": _lines,
    "python": _line,
}
_READERS = _JOB_READERS | {
    "gpus": _count,
    "gpu-type": _text(r"[\w.+-]+", "one name, like h100"),
    "processes": _count,
    "jobs": _count,
    "n-workers": _count,
    "name": _line,
    "shebang": _text(r"#![^\n]+", "a line like '#!/bin/bash -l', in quotes"),
    "interface": _name,
    "nanny": boolean,
    "death-timeout": _count,
    "worker-command": _text(r"distributed\.cli\.dask_worker", "distributed.cli.dask_worker"),
    "worker-extra-args": _lines,
    "local-directory": _line,
    "log-directory": _line,
    "shared-temp-directory": _line,
    "scheduler-options": lambda value: _read_keys(value, _SCHEDULER_READERS),
    "driver": lambda value: _read_keys(value, _JOB_READERS),
}
_OTHER_KEYS = {
    "partition": "Use 'queue'.",
    "time": "Use 'walltime'.",
    "cpus-per-task": "Use 'cores'.",
    "nodes": "Use 'jobs'.",
    "gres": "Use 'gpus' and 'gpu-type', or put --gres under 'job-extra-directives'.",
    "gpus-per-node": "Use 'gpus'.",
    "project": "Use 'account'.",
    "qos": "Put --qos=NAME under 'job-extra-directives'.",
    "job-extra": "Use 'job-extra-directives'.",
    "env-extra": "Use 'job-script-prologue'.",
    "header-skip": "Use 'job-directives-skip'.",
    "extra": "Use 'worker-extra-args'.",
    "security": "Remove it: TLS is always on, with a key made for each run.",
    "protocol": "Remove it: TLS is always on, with a key made for each run.",
}
