"""A process for each of a worker's threads but the first.

Preparing a case is mostly Python, which threads cannot share out. multiprocessing's own pools would
import the user's script again, and would outlive a driver that is killed.
"""

import contextlib
import logging
import multiprocessing
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle


class _Process:
    def __init__(self) -> None:
        self._connection, theirs = multiprocessing.Pipe()
        path = os.pathsep.join(map(str, sys.path))
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                env=os.environ | {"PYTHONPATH": path, "OMP_NUM_THREADS": "1"},
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is the driver's to handle
            )

    def call(self, *call: Any) -> Any:
        self._connection.send_bytes(cloudpickle.dumps(call))  # as Dask would
        return self._connection.recv()

    def end(self) -> None:
        """A store's files are replaced whole, so this is safe at any moment."""
        self._process.kill()
        self._process.wait()


class ProcessForEachThread(Executor):
    """Dask catches a task's errors itself, and takes any from here for the task's own."""

    def __init__(self, threads: int) -> None:
        self._threads, self._lock = ThreadPoolExecutor(threads), threading.Lock()
        self._processes: dict[int, _Process | None] = {}
        self._has_ended = False

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self._threads.submit(self._call, fn, args, kwargs)

    def _call(self, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        with self._lock:
            if (thread := threading.get_ident()) not in self._processes:
                stays_here = not self._processes or self._has_ended
                self._processes[thread] = None if stays_here else _Process()
        if (process := self._processes[thread]) is None:
            return function(*args, **kwargs)
        try:
            return process.call(function, args, kwargs)
        except (EOFError, OSError):
            process.end()
            with self._lock:
                del self._processes[thread]
            raise MemoryError("its process was killed") from None

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        with self._lock:
            self._has_ended = True
            for process in filter(None, self._processes.values()):
                process.end()
        self._threads.shutdown(wait=False, cancel_futures=True)


def _serve(connection: Connection) -> None:
    logging.getLogger("ucanny_hpc").disabled = True  # the driver says that it is compiling
    with contextlib.suppress(EOFError, ConnectionError):  # the driver has gone
        while True:
            function, args, kwargs = connection.recv()
            connection.send(function(*args, **kwargs))


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
