"""Ask how far a store is."""

import os

from ucanny_hpc.store.folder import store_path
from ucanny_hpc.store.progress import Progress, read_progress


def status(store: str | os.PathLike[str], *, verify: bool = False) -> Progress:
    """Return a store's `done` and `total` samples, its `cases`, and whether it is `finished`.

    While a run is writing to it, `running` is true and `seconds_left` may hold its forecast.
    Lost chunks are always noticed. `verify` also reads every chunk and tests its checksum.
    """
    return read_progress(store_path(store), verify=verify)
