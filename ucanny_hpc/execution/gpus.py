"""One GPU for each worker thread."""

import threading
from collections import Counter
from collections.abc import Sequence
from typing import Any

from distributed import Client
from distributed.threadpoolexecutor import ThreadPoolExecutor

from ucanny_hpc.errors import InputError
from ucanny_hpc.terminal import count
from ucanny_hpc.trials.gpu import devices


class GpuThreadPoolExecutor(ThreadPoolExecutor):
    """A worker's threads, each of which keeps one of these GPUs to itself."""

    def __init__(self, gpus: Sequence[int]) -> None:
        super().__init__(len(gpus))
        self._free, self._thread = list(gpus), threading.local()

    def submit(self, fn: Any, *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        # Dask's pool has no initializer.
        def on_own_gpu() -> Any:
            if not hasattr(self._thread, "gpu"):
                self._thread.gpu = self._free.pop(0)
                devices.assign_gpu(self._thread.gpu)
            return fn(*args, **kwargs)

        return super().submit(on_own_gpu)


def local_gpu_count(workers: int | None) -> int:
    """Return how many of this machine's GPUs a run uses, or raise InputError."""
    try:
        visible = devices.gpu_count()
    except devices.NoGpu as error:
        raise InputError(str(error)) from None
    if workers and workers > visible:
        raise InputError(
            f"Each worker needs a GPU of its own, but workers is {workers} and this machine shows "
            f"{count(visible, 'GPU')}. Lower workers, or leave it out."
        )
    return workers or visible


def require_own_gpus(client: Client) -> None:
    """Refuse a user's cluster unless each of its threads is alone on a GPU."""
    threads = client.nthreads()
    users: Counter[str] = Counter()
    for worker, gpu in client.run(devices.identify_gpu, workers=list(threads)).items():
        users[gpu] += threads[worker]
    for gpu, sharing in users.items():
        if sharing > 1:
            raise InputError(
                f"{sharing} of the client's threads would share {gpu}. Start each worker with one "
                "thread, and with a GPU of its own first in CUDA_VISIBLE_DEVICES."
            )
