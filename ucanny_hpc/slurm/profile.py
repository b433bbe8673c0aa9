"""A site's profile: dask-jobqueue's keys for a SLURM job, and a few more."""

import math
import re
import sys
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Self

from dask.utils import parse_bytes
from pydantic import Field, model_validator

from ucanny_hpc.errors import InputError
from ucanny_hpc.parsing import fold
from ucanny_hpc.settings.typed import Typed
from ucanny_hpc.settings.values import boolean, integer, read_as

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
_WORKER = "distributed.cli.dask_worker"
_UNSET: tuple[Any, ...] = ("", "~", "null", "Null", "NULL", "None", {})


def _text(pattern: str, expected: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        if not isinstance(value, str) or not re.fullmatch(pattern, value.strip(), re.ASCII):
            raise InputError(f"expected {expected}, not {value!r}")
        return value.strip()

    return read


def _lines(value: Any) -> list[str]:
    items = value if isinstance(value, list) else [value]
    for item in items:
        if not isinstance(item, str):
            raise InputError(f"expected a list of lines; put quotes around {item!r}")
    return [line for item in items for line in item.rstrip("\n").split("\n")]


def _directives(value: Any) -> list[str]:
    """Read sbatch's options, with or without the "#SBATCH" that they have in a script."""
    lines = [line.strip().removeprefix("#SBATCH").strip() for line in _lines(value)]
    options = [line for line in lines if line and not line.startswith("#")]
    for option in options:
        if not option.startswith("-"):
            raise InputError(f"expected an option of sbatch, like --qos=long, not {option!r}")
    return options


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


Count = Annotated[int, read_as(integer(1, 100_000))]
Line = Annotated[str, read_as(_text(r"[^\x00-\x1f]+", "one line of text"))]
Lines = Annotated[list[str], read_as(_lines)]
Memory = Annotated[str, read_as(_memory)]
Name = Annotated[str, read_as(_text(r"[\w.,:@+/-]+", "a name without spaces or quotes"))]


class _Keys(Typed):
    noun: ClassVar[str] = "profile key"
    joiner: ClassVar[str] = "-"

    @classmethod
    def read(cls, mapping: Any) -> Self:
        """Validate a block of a file, where a key may be left empty as in dask-jobqueue's own."""
        if not isinstance(mapping, dict):
            raise InputError("Expected lines of 'key: value', with a space after each colon.")
        given = {}
        for key, value in mapping.items():
            advice = _OTHER_KEYS.get(fold(key).replace("_", "-"))
            # An empty list is kept for our own keys: under `driver` it clears the workers' list.
            if value in _UNSET or (advice and value == []):
                continue
            if advice:
                raise InputError(f"{key!r} is not a profile key. {advice}")
            given[key] = value
        return cls(**given)

    @classmethod
    def read_given(cls, mapping: Any) -> dict[str, Any]:
        return cls.read(mapping).model_dump(exclude_unset=True)


class _SchedulerKeys(_Keys):
    host: Name | None = None
    interface: Name | None = None
    port: Annotated[int, read_as(integer(0, 65535))] = 0
    contact_address: Name | None = None
    dashboard_address: Annotated[str, read_as(_dashboard_address)] | None = None


class _JobKeys(_Keys):
    """What the driver's job may have otherwise than the workers'."""

    cores: Count = 0
    memory: Memory = ""
    queue: Name | None = None
    account: Name | None = None
    walltime: Annotated[str, read_as(_walltime)] = "00:30:00"
    job_cpu: Count | None = None
    job_mem: Name | None = None
    job_extra_directives: Annotated[list[str], read_as(_directives)] = Field(default_factory=list)
    job_directives_skip: Lines = Field(default_factory=list)
    job_script_prologue: Lines = Field(default_factory=list)
    python: Line = sys.executable


class Profile(_JobKeys):
    """One job's resources and environment, and how many such jobs to run."""

    gpus: Count | None = None
    gpu_type: Annotated[str, read_as(_text(r"[\w.+-]+", "one name, like h100"))] | None = None
    processes: Count | None = None
    jobs: Count | None = None
    n_workers: Count | None = None
    shebang: Annotated[
        str, read_as(_text(r"#![^\n]+", "a line like '#!/bin/bash -l', in quotes"))
    ] = "#!/usr/bin/env bash"
    interface: Name | None = None
    nanny: Annotated[bool, read_as(boolean)] = True
    death_timeout: Count = 60
    worker_command: Annotated[str, read_as(_text(re.escape(_WORKER), _WORKER))] = _WORKER
    worker_extra_args: Lines = Field(default_factory=list)
    local_directory: Line | None = None
    log_directory: Line | None = None
    shared_temp_directory: Line | None = None
    scheduler_options: Annotated[dict[str, Any], read_as(_SchedulerKeys.read_given)] = Field(
        default_factory=dict
    )
    driver: Annotated[dict[str, Any], read_as(_JobKeys.read_given)] = Field(default_factory=dict)
    name: Line | None = None  # unused: jobs are named after their store, for a resume to find

    @model_validator(mode="after")
    def _check_shares(self) -> Self:
        for key, example in (("cores", "16"), ("memory", "32 GB")):
            if key not in self.model_fields_set:
                raise InputError(f"Say what one job needs with a line like '{key}: {example}'.")
        if self.gpus:
            if self.processes not in (None, self.gpus):
                raise InputError(
                    "A job has one process for each of its `gpus`. Remove `processes`."
                )
            if self.cores < self.gpus:
                raise InputError(f"Each GPU needs a core. Set `cores` to {self.gpus} or more.")
        elif self.gpu_type:
            raise InputError("`gpu-type` needs a number of GPUs too, in a line like 'gpus: 1'.")
        elif self.cores % self.processes_per_job:
            raise InputError(
                f"{self.cores} cores cannot be shared evenly by {self.processes} processes."
            )
        return self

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

    def for_driver(self) -> Self:
        small = {"cores": 1, "memory": "4GiB", "processes": 1}
        unset = dict.fromkeys(("job_cpu", "job_mem", "gpus", "gpu_type"))
        return self.model_copy(update=small | unset | self.driver)
