"""Feed tasks to a Dask client a few at a time, so that the driver's memory stays flat."""

import queue
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from distributed import Future

from ucanny_hpc.cluster.backend import Backend
from ucanny_hpc.cluster.signals import raise_if_stopped
from ucanny_hpc.errors import RunError

TASKS_PER_THREAD = 3
SUPERVISE_SECONDS = 1.0
RESULT_SECONDS = 5.0


@dataclass(frozen=True)
class Task:
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    on_success: Callable[[Any], None]
    on_failure: Callable[[BaseException], None]
    has_result: bool = False  # fetching a result costs a round trip; without one, it is None


class Window:
    """Runs the tasks that are added, in order. Their callbacks run in the caller's thread."""

    def __init__(self, backend: Backend, on_tick: Callable[[], None]) -> None:
        self._backend, self._on_tick = backend, on_tick
        self._waiting: deque[Iterator[Task]] = deque()
        self._running: dict[Future, Task] = {}
        self._ended: queue.SimpleQueue[Future] = queue.SimpleQueue()
        self.finished_tasks = 0

    def add(self, tasks: Iterable[Task]) -> None:
        """Queue tasks. They are drawn from the iterable only as there is room for them."""
        self._waiting.append(iter(tasks))

    def run(self) -> None:
        """Return when no task is left."""
        client = self._backend.client
        next_supervision = 0.0
        try:
            while self._waiting or self._running:
                raise_if_stopped()
                if time.monotonic() >= next_supervision:
                    self._backend.supervise(self.finished_tasks)
                    size = TASKS_PER_THREAD * max(1, sum(client.nthreads().values()))
                    next_supervision = time.monotonic() + SUPERVISE_SECONDS
                self._fill(size)
                if self._running:
                    self._collect(timeout=max(0, next_supervision - time.monotonic()))
                self._on_tick()
        finally:
            for future in self._running:
                future.release()

    def _fill(self, size: int) -> None:
        while self._waiting and len(self._running) < size:
            if (task := next(self._waiting[0], None)) is None:
                self._waiting.popleft()
                continue
            key = f"{task.function.__name__}-{uuid.uuid4().hex}"
            future = self._backend.client.submit(task.function, *task.arguments, key=key)
            self._running[future] = task
            future.add_done_callback(self._ended.put)

    def _collect(self, timeout: float) -> None:
        try:
            future = self._ended.get(timeout=timeout)
        except queue.Empty:
            return
        task, result = self._running[future], None
        if future.cancelled():
            raise RunError(
                "The Dask cluster closed or dropped a task. Finished samples are kept, and the "
                f"same command resumes the run. {self._backend.advice}".strip()
            )
        error = future.exception() if future.status == "error" else None
        if error is None and task.has_result:
            try:
                result = future.result(timeout=RESULT_SECONDS)
            except TimeoutError:
                # Its worker was lost with the result, so the scheduler runs the task again.
                future.add_done_callback(self._ended.put)
                return
        del self._running[future]
        future.release()
        self.finished_tasks += 1
        if error is None:
            task.on_success(result)
        else:
            task.on_failure(error)
