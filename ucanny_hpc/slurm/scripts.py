"""Batch scripts, from dask-jobqueue, with every path and name quoted."""

import argparse
import json
import os
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ucanny_hpc.errors import InputError, RunError
from ucanny_hpc.execution.security import ANY_LOOPBACK_PORT
from ucanny_hpc.execution.signals import handlers_kept
from ucanny_hpc.execution.versions import versions
from ucanny_hpc.slurm.commands import Busy, Queue, SlurmError, TooManyJobs, seconds
from ucanny_hpc.slurm.ledger import Ledger
from ucanny_hpc.slurm.profile import Profile
from ucanny_hpc.slurm.profile_file import VARIABLE

with handlers_kept():
    from dask_jobqueue.slurm import SLURMJob

_WORKER_ENVIRONMENT = [
    "export DASK_DISTRIBUTED__WORKER__HTTP__ROUTES='[]'",
    # A worker holds no results that it could shed, so a pause for memory would last for ever.
    "export DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE=False",
    "export DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED=False",
]
# A worker imports from its scratch folder, and Dask's default lies in one that any user may own.
_PRIVATE_SCRATCH = [
    "scratch=$(mktemp -d || mktemp -d -p /tmp) || exit",
    "trap 'rm -rf \"$scratch\"' EXIT",
]


@dataclass(frozen=True)
class Batch:
    """A script, where it goes, and sbatch's options, which outrank SBATCH_ variables."""

    profile: Profile
    script: str
    queue: Queue
    options: list[str]

    def submit(self) -> str:
        return self.queue.submit(self.script, self.options)

    def check(self) -> None:
        """Refuse at once a job that SLURM would reject, or would accept and never start."""
        try:
            self.queue.try_submit(self.script, self.options)
            partitions = self.queue.partitions()
        except (Busy, TooManyJobs) as error:
            raise RunError(f"SLURM takes no job at present:\n{error}") from None
        except SlurmError as error:
            raise InputError(
                f"SLURM rejects the profile's job:\n{error}\nCompare the profile with `sinfo`."
            ) from None
        named = (self.profile.queue or "").split(",")
        chosen = [partition for partition in partitions if partition.name in named]
        working = [partition for partition in chosen if partition.state == "up"]
        if chosen and not working:
            usable = sorted({partition.name for partition in partitions if partition.state == "up"})
            raise InputError(
                f"The partition {chosen[0].name} is {chosen[0].state}, so no job would start. "
                f"Wait, or choose another `queue` in the profile: {', '.join(usable)}."
            )
        longest = max((partition.time_limit for partition in working), key=seconds, default=None)
        # A directive such as --qos can lift the limit. Then only the queue itself can tell.
        plain = not self.profile.job_extra_directives
        if plain and longest and seconds(self.profile.walltime) > seconds(longest):
            raise InputError(
                f"The partition {self.profile.queue} allows {longest}, so a job of "
                f"{self.profile.walltime} would never start. Shorten `walltime` in the profile."
            )
        if plain and working and not any(partition.takes_one_node for partition in working):
            raise InputError(
                f"The partition {self.profile.queue} takes jobs of {working[0].job_size} nodes, "
                "and these have one. Choose another `queue`, or use slurm/allocation.sbatch."
            )


def worker_log(profile: Profile, ledger: Ledger, job_id: str) -> Path:
    return Path(profile.log_directory or ledger.folder, f"worker-{job_id}.log")


def worker_batch(
    profile: Profile,
    ledger: Ledger,
    address: str = "tls://SCHEDULER:PORT",
    key: Path = Path("KEY.pem"),
) -> Batch:
    """A job that checks its node and then becomes Dask workers."""
    python = _python(profile)
    expected = [address, str(key), str(ledger.folder), json.dumps(versions())]
    if profile.gpus:
        expected.append(str(profile.gpus))
    check = f"{python} -m ucanny_hpc.slurm.node {shlex.join(expected)} || exit"
    # One item may hold an option and its value, as dask-jobqueue allows.
    arguments = [
        word
        for item in profile.worker_extra_args
        for word in (
            item.split(maxsplit=1) if item.startswith("--") and "=" not in item else [item]
        )
    ]
    arguments += ["--protocol", "tls", "--no-dashboard", "--dashboard-address", ANY_LOOPBACK_PORT]
    for option in ("--tls-ca-file", "--tls-cert", "--tls-key"):
        arguments += [option, str(key)]
    for option in ("--preload", "--preload-nanny"):
        arguments += [option, "ucanny_hpc.execution.tls"]
    if profile.gpus:
        arguments += ["--preload", "ucanny_hpc.slurm.gpu_worker"]
    scratch = _quote_but_variables(profile.local_directory or "")
    prologue = [*profile.job_script_prologue, *_WORKER_ENVIRONMENT, check]
    if not profile.local_directory:
        scratch, prologue = '"$scratch"', prologue + _PRIVATE_SCRATCH
    job = _job(
        profile,
        ledger.workers.name,
        scheduler=shlex.quote(address),
        name='"job$SLURM_JOB_ID"',
        python=python,
        worker_command=profile.worker_command,
        job_script_prologue=prologue,
        worker_extra_args=[shlex.quote(argument) for argument in arguments],
        nanny=profile.nanny or profile.processes_per_job > 1,
        interface=profile.interface,
        death_timeout=profile.death_timeout,
        local_directory=scratch,
    )
    logs = _escape_log(worker_log(profile, ledger, "").parent)
    return _batch(profile, job, job.job_script(), f"{logs}/worker-%j.log")


def driver_batch(
    profile: Profile, ledger: Ledger, module: str, request: Any, after: str | None
) -> Batch:
    """A job that runs a module with `request` as JSON on its input, once the job `after` ends."""
    profile = profile.for_driver()
    job = _job(profile, ledger.drivers.name)
    lines = [
        profile.shebang,
        job.job_header,
        *profile.job_script_prologue,
        f"exec {_python(profile)} -m {module} <<'REQUEST'",
        json.dumps(request),
        "REQUEST\n",
    ]
    dependency = [f"--dependency=afterany:{after}"] if after else []
    return _batch(profile, job, "\n".join(lines), _escape_log(ledger.driver_log), *dependency)


def _job(profile: Profile, job_name: str, **worker: Any) -> SLURMJob:
    return SLURMJob(
        job_name=job_name,
        cores=profile.threads_per_job,
        processes=profile.processes_per_job,
        memory=profile.memory,
        queue=profile.queue,
        account=profile.account,
        walltime=profile.walltime,
        job_cpu=profile.job_cpu or (profile.cores if profile.gpus else None),
        job_mem=profile.job_mem,
        job_extra_directives=[*_gpu_directives(profile), *profile.job_extra_directives],
        job_directives_skip=profile.job_directives_skip,
        shebang=profile.shebang,
        **worker,
    )


def _gpu_directives(profile: Profile) -> list[str]:
    # Unlike --gpus, --gres works with every one of SLURM's ways to select nodes.
    kind = f"gpu:{profile.gpu_type}" if profile.gpu_type else "gpu"
    directive = f"--gres={kind}:{profile.gpus}"
    skipped = any(text in directive for text in profile.job_directives_skip)
    return [directive] if profile.gpus and not skipped else []


def _batch(profile: Profile, job: SLURMJob, script: str, log: str, *more: str) -> Batch:
    # The directives are repeated as options, since a variable would override them in the script.
    cluster, options = _split_cluster(job.job_header)
    options += [f"--job-name={job.job_name}", f"--output={log}", f"--error={log}"]
    # Lost jobs are replaced here. One that SLURM requeued too would run twice.
    options += ["--open-mode=append", "--no-requeue", *more]
    return Batch(profile, script, Queue(job.job_name, cluster), options)


def _split_cluster(header: str) -> tuple[str, list[str]]:
    """Return the cluster that sbatch would send a script to, and the script's other options."""
    parser = argparse.ArgumentParser(add_help=False, exit_on_error=False)
    inherited = os.environ.get("SLURM_CLUSTERS") or os.environ.get("SBATCH_CLUSTERS", "")
    parser.add_argument("-M", "--clusters", default=inherited)
    try:
        lines = (line.removeprefix("#SBATCH") for line in header.splitlines())
        chosen, options = parser.parse_known_args(shlex.split("\n".join(lines), comments=True))
    except (ValueError, argparse.ArgumentError) as error:
        raise InputError(f"Correct `job-extra-directives` in the profile: {error}.") from None
    if "," in chosen.clusters or chosen.clusters == "all":
        raise InputError(
            f"A run's jobs go to one cluster, not to {chosen.clusters}. Name one with "
            "--clusters=NAME under `job-extra-directives` in the profile."
        )
    return chosen.clusters, options


def _python(profile: Profile) -> str:
    return _quote_but_variables(os.path.expanduser(profile.python))  # noqa: PTH111


def _escape_log(path: Path) -> str:
    if "\\" in str(path):
        raise InputError(f"SLURM cannot write logs under {path}. Use a path without a backslash.")
    return str(path).replace("%", "%%")


def _quote_but_variables(path: str) -> str:
    if not any(VARIABLE.fullmatch(part) for part in path.split("/")):
        return shlex.quote(path)
    return "/".join(
        f'"{part}"' if VARIABLE.fullmatch(part) else part and shlex.quote(part)
        for part in path.split("/")
    )
