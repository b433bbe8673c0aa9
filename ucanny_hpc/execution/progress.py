"""What a run tells its user on standard error: its choices, a progress bar and the time left."""

import shutil
import sys
import time
from pathlib import Path
from typing import Self

from ucanny_hpc.execution.tasks import Backlog
from ucanny_hpc.settings.sweep import Plan
from ucanny_hpc.store.progress import write_forecast
from ucanny_hpc.terminal import count, duration, printable

BAR_WIDTH = 24
BAR_SECONDS = 0.2
LOG_SECONDS = (2, 60)  # in a log file, lines grow further apart from the first to the second
FORECAST_SECONDS = 2
DESCRIBED_CASES = 24


class Meter:
    """Counts work in estimated seconds, since the samples of a sweep's cases differ in cost."""

    def __init__(self, store: Path, plan: Plan, quiet: bool = False) -> None:
        self._store, self._quiet = store, quiet
        self._unprepared = {case.name: case.settings.samples for case in plan.cases}
        self._total = sum(self._unprepared.values())
        self._unprepared_samples = self._total
        self._done = self.computed = self._described = 0
        self._work_known = self._work_left = self._work_done = 0.0
        self._live = sys.stderr.isatty() or "ipykernel" in sys.modules
        self._bar_width = 0
        self._began = self._next_forecast = time.monotonic()
        self._first: tuple[float, float] | None = None
        self._next_line = self._began + (0 if self._live else LOG_SECONDS[0])

    def __enter__(self) -> Self:
        write_forecast(self._store, None)
        return self

    def __exit__(self, *exception: object) -> None:
        write_forecast(self._store, None)
        if self._total > self._unprepared_samples:
            elapsed = duration(time.monotonic() - self._began)
            self.say(f"{self._bar()}, {self.computed:,} computed in {elapsed}")

    def say(self, message: str) -> None:
        if not self._quiet:
            self._write(printable(message), "\n")

    def add_case(self, backlog: Backlog) -> None:
        done = int(backlog.done.sum())
        missing = sum(stop - start for start, stop in backlog.missing())
        planned = self._unprepared.pop(backlog.name)
        self._unprepared_samples -= planned
        self._total += done + missing - planned
        self._done += done - backlog.computed
        self._work_known += (done + missing) * backlog.seconds_per_sample
        self._work_left += (missing + backlog.computed) * backlog.seconds_per_sample
        if backlog.computed:
            self.advance(backlog.computed, backlog.seconds_per_sample)
        if backlog.name and self._described <= DESCRIBED_CASES:
            self._describe(backlog)
        place = self._store / backlog.name
        if backlog.faults:
            self.say(f"Replacing {count(backlog.faults, 'damaged or missing chunk')} in {place}.")
        if backlog.samples > backlog.asked:
            self.say(
                f"{place} was made for {backlog.samples:,} samples, and keeps all that it has."
            )

    def add_samples(self, samples: int, seconds_per_sample: float) -> None:
        self._total += samples
        self._work_known += samples * seconds_per_sample
        self._work_left += samples * seconds_per_sample

    def _describe(self, backlog: Backlog) -> None:
        self._described += 1
        if self._described > DESCRIBED_CASES:
            self.say("The choices for the other cases are in their attributes in the store.")
        else:
            self.say(f"{backlog.name}: {' '.join(backlog.choices)}".replace("\n", ""))

    def fail_case(self, name: str, message: str) -> None:
        samples = self._unprepared.pop(name, 0)
        self._unprepared_samples -= samples
        self._total -= samples
        self._write(printable(f"Case {name} failed: {message}"), "\n")  # even if quiet

    def advance(self, samples: int, seconds_per_sample: float) -> None:
        self._done += samples
        self.computed += samples
        self._work_done += samples * seconds_per_sample
        self._work_left -= samples * seconds_per_sample
        # The rate is taken from here on, so that it leaves out queueing and compiling.
        self._first = self._first or (time.monotonic(), self._work_done)

    def seconds_left(self) -> float | None:
        if self._first is None or self._work_done == self._first[1]:
            return None
        pace = (time.monotonic() - self._first[0]) / (self._work_done - self._first[1])
        mean_cost = self._work_known / (self._total - self._unprepared_samples)
        return max(0.0, pace * (self._work_left + mean_cost * self._unprepared_samples))

    def show(self) -> None:
        now = time.monotonic()
        if now >= self._next_forecast:
            self._next_forecast = now + FORECAST_SECONDS
            write_forecast(self._store, self.seconds_left())
        if now >= self._next_line and not self._quiet:
            pause = BAR_SECONDS if self._live else min(now - self._began, LOG_SECONDS[1])
            self._next_line = now + pause
            left = self.seconds_left()
            line = self._bar() + ("" if left is None else f", {duration(left)} left")
            if self._live:
                self._write(line[: shutil.get_terminal_size().columns - 1], "")
            else:
                self.say(line)

    def _bar(self) -> str:
        total = max(1, self._total)
        bar = ("#" * (BAR_WIDTH * self._done // total)).ljust(BAR_WIDTH, ".")
        return f"[{bar}] {100 * self._done // total}% of {count(self._total, 'sample')}"

    def _write(self, text: str, end: str) -> None:
        erase = f"\r{' ' * self._bar_width}\r" if self._bar_width else ""
        print(erase + text, end=end, file=sys.stderr, flush=True)
        self._bar_width = 0 if end else len(text)
