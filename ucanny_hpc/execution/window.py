"""Feed tasks to a Dask client a few at a time, so that the driver's memory stays flat."""

import queue
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import dask
from distributed import Future

from ucanny_hpc.errors import RunError
from ucanny_hpc.execution.backend import Backend
from ucanny_hpc.execution.signals import raise_if_stopped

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


@dataclass
class _Series:
    tasks: Iterator[Task]
    then: Callable[[], None]
    open_count: int = 1  # its running tasks, and one more until all have been drawn

    def close_one(self) -> None:
        self.open_count -= 1
        if not self.open_count:
            self.then()


class Window:
    """Runs the tasks that are added, in order. Their callbacks run in the caller's thread."""

    def __init__(self, backend: Backend, on_tick: Callable[[], None]) -> None:
        self._backend, self._on_tick = backend, on_tick
        self._waiting: deque[_Series] = deque()
        self._running: dict[Future, tuple[Task, _Series]] = {}
        self._ended: queue.SimpleQueue[Future] = queue.SimpleQueue()
        self.finished_tasks = 0

    def add(self, tasks: Iterable[Task], then: Callable[[], None] = lambda: None) -> None:
        """Queue tasks, which are drawn only as there is room. `then` is called after the last."""
        self._waiting.append(_Series(iter(tasks), then))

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
            series = self._waiting[0]
            if (task := next(series.tasks, None)) is None:
                self._waiting.popleft().close_one()
                continue
            key = f"{task.function.__name__}-{uuid.uuid4().hex}"
            # A case whose image is an array has to travel with its task.
            with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
                future = self._backend.client.submit(task.function, *task.arguments, key=key)
            self._running[future] = task, series
            series.open_count += 1
            future.add_done_callback(self._ended.put)

    def _collect(self, timeout: float) -> None:
        try:
            future = self._ended.get(timeout=timeout)
        except queue.Empty:
            return
        (task, series), result = self._running[future], None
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
        series.close_one()
