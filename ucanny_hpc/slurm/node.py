"""What a worker's job runs first, to end with a plain reason where Dask would wait in silence."""

import json
import socket
import sys
from pathlib import Path
from urllib.parse import urlsplit

from ucanny_hpc.errors import RunError, UcannyError
from ucanny_hpc.execution.versions import require_versions
from ucanny_hpc.trials.gpu.devices import gpu_count

_CONNECT_TIMEOUT = 10


def check_node(address: str, key: Path, state: Path, expected: dict[str, str]) -> None:
    require_versions(expected)
    node = socket.gethostname()
    scheduler = urlsplit(address)
    try:
        socket.create_connection(
            (scheduler.hostname, scheduler.port or 0), _CONNECT_TIMEOUT
        ).close()
    except OSError as error:
        raise RunError(
            f"{node} cannot reach the scheduler at {address} ({error}). If the driver is still "
            "running, set `interface` in the profile to a network that both have, or use `submit`."
        ) from None
    if not state.is_dir():
        raise RunError(f"{node} cannot see {state}. Put the store on a shared file system.")
    if not key.is_file():
        raise RunError(
            f"{node} cannot see the run's key in {key.parent}. Set `shared-temp-directory` in "
            "the profile to a folder that the nodes share."
        )


def check_gpus(wanted: int) -> None:
    if (visible := gpu_count()) < wanted:
        raise RunError(
            f"The job on {socket.gethostname()} sees {visible} of its {wanted} GPUs. Check that "
            "the profile's directives agree with `gpus`, and that its prologue leaves "
            "CUDA_VISIBLE_DEVICES alone."
        )


if __name__ == "__main__":
    address, key, state, expected, *gpus = sys.argv[1:]
    try:
        check_node(address, Path(key), Path(state), json.loads(expected))
        if gpus:
            check_gpus(int(gpus[0]))
    except UcannyError as error:
        sys.exit(str(error))
