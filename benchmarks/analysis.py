"""Time `ucanny summary` and `sizes`, as whole processes, on large stores.

    python benchmarks/analysis.py FOLDER [NAME ...]

The stores are real runs of generated discs. They are made in FOLDER, which takes some minutes and
about 4 GB, and are reused by the next call. For `sizes` one image is run, and the others are copies
in which every object has another size. Exits with 1 if a limit is missed.
"""

import argparse
import json
import math
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

PITCH, RADIUS = 18, 5
SETTINGS = {"sigma": "1:1.2", "low": 0.2, "high": 0.5, "noise": 4, "noise_correlation": 0}


class Job(NamedTuple):
    command: str
    layers: int
    samples: int
    cases: int = 1
    most_seconds: float = math.inf
    most_gigabytes: float = math.inf


JOBS = {
    "long": Job("summary", 20, 10**7, most_seconds=30, most_gigabytes=1.5),
    "wide": Job("summary", 20_000, 1000),
    "sweep": Job("summary", 20, 1000, cases=500),
    "sizes": Job("sizes", 200, 1000, cases=500, most_seconds=10, most_gigabytes=1),
}


def make_store(job: Job, store: Path) -> None:
    import numpy as np

    import ucanny_hpc
    from ucanny_hpc.images import phantoms

    columns = math.ceil(math.sqrt(job.layers))
    rng = np.random.default_rng(0)
    discs = [
        phantoms.smooth_shape(
            PITCH * (np.array(divmod(index, columns)) + 0.5), RADIUS * rng.uniform(0.9, 1.1)
        )
        for index in range(job.layers)
    ]
    image = 100 * phantoms.render((PITCH * math.ceil(job.layers / columns), PITCH * columns), discs)
    sweep = {"seed": list(range(job.cases))} if job.cases > 1 else None
    if job.command == "sizes":
        if not store.exists():
            tree = ucanny_hpc.run(
                [image],
                store,
                samples=job.samples,
                chunk_size=job.samples,
                keep_labels=1,
                **SETTINGS,
            )
            copy_case(store, *tree.children, job.cases)
        return
    results = ucanny_hpc.run(
        image, store, samples=job.samples, sweep=sweep, keep_labels=1, **SETTINGS
    )
    first = next(iter(results.children.values())) if sweep else results
    if first.sizes["layer"] != job.layers:
        sys.exit(f"{store} has {first.sizes['layer']} layers, not {job.layers}.")


def copy_case(store: Path, name: str, cases: int) -> None:
    import numpy as np

    from ucanny_hpc.store.case import Case
    from ucanny_hpc.store.group import group_metadata, read_group, write_group

    rng, areas = np.random.default_rng(1), Case.open(store / name).arrays["area"].read()
    names = [name, *(f"copy-{number}" for number in range(1, cases))]
    for copy in names[1:]:
        shutil.copytree(store / name, store / copy, copy_function=os.link)
        Case.open(store / copy).arrays["area"].write(areas * rng.lognormal(0, 0.5, areas.shape[1]))
    listed = {"cases": json.dumps({name: {"image": name} for name in names})}
    write_group(store, group_metadata(read_group(store)["attributes"] | listed, {}))


def measure(arguments: list[str]) -> tuple[float, float]:
    """The seconds and the peak gigabytes of one command."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "ucanny_hpc", *arguments], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"ucanny {' '.join(arguments)} failed.")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=list(JOBS), help=", ".join(JOBS))
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)

    lines, missed = [], False
    for name in options.names:
        job, store = JOBS[name], options.folder / f"{name}.zarr"
        # In a process of its own, since a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(make_store, job, store).result()
        seconds, gigabytes = measure([job.command, str(store)])
        over = seconds > job.most_seconds or gigabytes > job.most_gigabytes
        missed |= over
        lines.append(
            f"| {job.command} | {job.samples:,} | {job.layers:,} | {job.cases} "
            f"| {seconds:.1f} | {gigabytes:.2f} |{' over the limit' * over}"
        )
    print("| Command | Samples | Layers | Cases | Seconds | Peak GB |", "|---" * 6 + "|", sep="\n")
    print(*lines, sep="\n")
    sys.exit(int(missed))


if __name__ == "__main__":
    main()
