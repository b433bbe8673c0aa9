"""What a plan would cost, from a short trial of a few of its cases. Nothing is written."""

import math
import os
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from dask.utils import format_bytes

from ucanny_hpc.errors import InputError
from ucanny_hpc.execution.chunking import choose_chunking, seconds_per_sample, tasks_per_case
from ucanny_hpc.execution.local import core_count
from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.settings.sweep import Case, Plan
from ucanny_hpc.slurm.profile_file import profile_for
from ucanny_hpc.store import schema
from ucanny_hpc.store.array import Array, compress
from ucanny_hpc.store.folder import state_folder, store_path
from ucanny_hpc.study.prepare import prepare
from ucanny_hpc.terminal import count, duration
from ucanny_hpc.trials.mixing import make_trials

TRIED_CASES = 8
TRIAL_SECONDS = 0.05
METADATA_BYTES = 1500  # of an array: its own zarr.json and the copies above it


def describe_plan(plan: Plan, store: str | os.PathLike[str]) -> str:
    """Return the cases, tasks, core-hours and store size of a whole run, and its job script."""
    settings, cases = plan.settings, plan.cases
    fewest_tasks = tasks_per_case(_planned_cores(settings), len(cases))
    # A seeded shuffle, since evenly spaced cases can all share one value of a swept setting.
    order = np.random.default_rng(0).permutation(len(cases))
    costs = []
    failed: dict[str, str] = {}
    for case in (cases[position] for position in order):
        try:
            costs.append(_try_case(case, fewest_tasks))
        except InputError as error:
            if len(failed) == len(cases) - 1:
                raise
            failed[case.name] = f" would fail: {error}"
        if len(costs) == TRIED_CASES:
            break
    tasks, seconds, size, files = np.mean(costs, axis=0) * (len(cases) - len(failed))
    lines = [f"Cases: {len(cases):,}"]
    lines += [f"  {case.name}{failed.get(case.name, '')}" for case in cases if case.name]
    lines += [
        f"Samples: {sum(case.settings.samples for case in cases):,}",
        f"Tasks: {round(tasks):,}",
        f"Core-hours: about {seconds / 3600:.2g} ({duration(seconds)} on one core)",
        f"Store size: about {format_bytes(round(size))} in {round(files):,} files",
        f"Estimated from a short trial of {count(len(costs), 'case')} on this machine.",
    ]
    if settings.on_gpu:
        lines.append("The trial ran on a CPU. For the time on a GPU, run a few tasks there.")
    if any(case.settings.digits for case in cases):
        most = sum(case.settings.most_samples for case in cases)
        lines.append(
            f"That is the first round. For its digits, the run may go on to {most:,} samples."
        )
    if settings.cluster != "local":
        from ucanny_hpc.slurm.backend import job_script

        state = state_folder(store_path(store))
        lines += ["Job script:", job_script(Path(settings.cluster), state)]
    return "\n".join(lines)


def _planned_cores(settings: Settings) -> int:
    """Return how many cores, or GPUs, a run will have. This asks for no GPU."""
    if settings.cluster == "local":
        return (settings.workers or 1) if settings.on_gpu else core_count(settings.workers)
    return profile_for(settings).total_cores(settings.workers)


def _try_case(case: Case, fewest_tasks: int) -> tuple[float, float, float, float]:
    """Return a case's tasks, seconds of one core, bytes and files."""
    study = prepare(case.source, case.settings)
    # A login node has no GPU.
    on_cpu = replace(study, settings=study.settings.replace(device="cpu"))
    samples, trials = case.settings.samples, make_trials(on_cpu)
    label_sizes = []
    # This first sample also compiles, or loads, the kernels.
    trials.run(
        0, 1, keep=1, on_labels=lambda _, labels: label_sizes.append(len(compress(labels[:])))
    )
    tried = math.ceil(TRIAL_SECONDS / seconds_per_sample(on_cpu))
    began = time.thread_time()
    results = trials.run(0, tried)
    seconds = (time.thread_time() - began) / tried * samples

    chunking = choose_chunking(study, fewest_tasks)
    arrays = schema.describe_arrays(study, chunking, swept=bool(case.swept))
    size = (
        sum(len(compress(values)) for values in results.values()) / tried * samples
        + label_sizes[0] * schema.kept_sample_count(case.settings.keep_labels, samples)
        + sum(len(compress(values)) for values in schema.fixed_values(study).values())
        + METADATA_BYTES * len(arrays)
    )
    files = 1 + sum(
        1 + sum(1 for _ in Array.from_metadata(Path(name), metadata).indices())
        for name, metadata in arrays.items()
    )
    return math.ceil(samples / chunking.samples), seconds, size, files
