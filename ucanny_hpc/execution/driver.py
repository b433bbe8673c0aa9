"""The graph of a run: prepare each case, number its objects, compute what it lacks."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from distributed import KilledWorker

from ucanny_hpc.errors import RunError, SampleError, UcannyError
from ucanny_hpc.execution import tasks
from ucanny_hpc.execution.backend import Backend
from ucanny_hpc.execution.progress import Meter
from ucanny_hpc.execution.settling import Verdict, judge_case
from ucanny_hpc.execution.window import Task, Window
from ucanny_hpc.settings.sweep import Plan
from ucanny_hpc.store.attributes import OtherStudy
from ucanny_hpc.store.folder import explained_write_errors
from ucanny_hpc.store.permit import Permit
from ucanny_hpc.store.sweep import SweepRoot
from ucanny_hpc.study.model import Study

ROOT_SECONDS = 30  # how far a sweep's root may lag behind its cases


@dataclass(frozen=True)
class Outcome:
    computed_samples: int
    tasks: int
    failed: dict[str, str]  # why, for each case of a sweep that could not be measured


class Driver:
    def __init__(self, permit: Permit, backend: Backend, meter: Meter) -> None:
        self._permit, self._backend, self._meter = permit, backend, meter
        self._window = Window(backend, self._tick)
        self._root: SweepRoot | None = None
        self._root_due: float | None = None
        self._failed: dict[str, str] = {}

    def run_case(self, backlog: tasks.Backlog, study: Study) -> Outcome:
        """Compute what the store's only case lacks."""
        # While this is held, workers in this process need not read the image back.
        self._loaded = tasks.load_case(
            self._permit, backlog.name, None if backlog.resumed else study
        )
        self._on_prepared(backlog)
        return self._run()

    def run_sweep(self, plan: Plan, root: SweepRoot, fewest_tasks: int) -> Outcome:
        self._root, self._failed = root, root.failed
        images = root.cases_by_image()
        alone = {names[0] for names in images if len(names) == 1}
        stored = root.stored_cases()
        new = {case.name for case in plan.cases} - stored
        if not stored:
            self._write_root()

        def preparations(names: set[str]) -> Iterator[Task]:
            for case in plan.cases:
                if case.name in names:
                    arguments = (self._permit, case, fewest_tasks, case.name in alone)
                    failure = partial(self._on_failure, case.name)
                    yield Task(tasks.prepare_case, arguments, self._on_prepared, failure, True)

        def on_all_prepared() -> None:
            self._write_root()
            failure = partial(self._on_failure, "")
            self._window.add(
                Task(tasks.number_image_objects, (self._permit, names), lambda _: None, failure)
                for names in images
                if len(names) > 1
            )

        def on_stored_verified() -> None:
            if stored and new:
                self._write_root()
            self._window.add(preparations(new), then=on_all_prepared)

        # No case is added until those in the store have proved to be of the same study.
        self._window.add(preparations(stored), then=on_stored_verified)
        try:
            return self._run()
        except OtherStudy:
            self._root_due = None
            raise
        finally:
            if self._root_due is not None:
                self._write_root()

    def _run(self) -> Outcome:
        self._window.run()
        return Outcome(self._meter.computed, self._window.finished_tasks, self._failed)

    def _on_prepared(self, backlog: tasks.Backlog) -> None:
        self._meter.add_case(backlog)
        self._queue(backlog)

    def _queue(self, backlog: tasks.Backlog) -> None:
        self._window.add(self._sample_tasks(backlog), then=partial(self._on_finished, backlog))
        self._on_case_changed()

    def _on_finished(self, backlog: tasks.Backlog) -> None:
        if backlog.settles and backlog.name not in self._failed:
            arguments = (self._permit, backlog.name, backlog.asked)
            failure = partial(self._on_failure, backlog.name)
            self._window.add(
                [Task(judge_case, arguments, partial(self._on_judged, backlog), failure, True)]
            )

    def _on_judged(self, backlog: tasks.Backlog, verdict: Verdict) -> None:
        self._meter.say(f"{backlog.name}: {verdict.message}" if backlog.name else verdict.message)
        if verdict.samples > backlog.asked:
            self._meter.add_samples(verdict.samples - backlog.asked, backlog.seconds_per_sample)
            self._queue(tasks.extend_case(self._permit, backlog, verdict.samples))

    def _sample_tasks(self, backlog: tasks.Backlog) -> Iterator[Task]:
        for start, stop in backlog.missing():
            if backlog.name in self._failed:
                return
            yield Task(
                tasks.compute_samples,
                (self._permit, backlog.name, start, stop, backlog.segmenter),
                partial(self._on_computed, backlog, stop - start),
                partial(self._on_failure, backlog.name),
            )

    def _on_computed(self, backlog: tasks.Backlog, samples: int, result: None) -> None:
        self._meter.advance(samples, backlog.seconds_per_sample)

    def _on_failure(self, name: str, error: BaseException) -> None:
        """Record the failure of one case of a sweep. Any other failure ends the run."""
        ends_all = isinstance(error, RunError | OtherStudy) and not isinstance(error, SampleError)
        if ends_all or (isinstance(error, UcannyError) and not name):
            raise error
        if not name:
            raise RunError(f"{self._explain(error)} Finished samples are kept.") from error
        if name not in self._failed:
            self._failed[name] = self._explain(error)
            self._meter.fail_case(name, self._failed[name])
            self._on_case_changed()

    def _explain(self, error: BaseException) -> str:
        if isinstance(error, UcannyError):
            return str(error)
        if isinstance(error, KilledWorker | MemoryError):
            cause = "A task ran out of memory or killed its workers. Give each worker more memory."
        else:
            cause = f"A task failed with {type(error).__name__}: {error}."
        return f"{cause} {self._backend.advice}".strip()

    def _on_case_changed(self) -> None:
        if self._root is not None and self._root_due is None:
            self._root_due = time.monotonic() + ROOT_SECONDS

    def _tick(self) -> None:
        self._meter.show()
        if self._root_due is not None and time.monotonic() >= self._root_due:
            self._write_root()

    def _write_root(self) -> None:
        assert self._root is not None
        self._root_due = None
        with explained_write_errors(self._permit.store):
            self._permit.check()
            self._root.write()
