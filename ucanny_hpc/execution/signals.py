"""Turn Ctrl-C, SIGTERM and a hang-up into one exception, so that a run unwinds and cleans up."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Stopped(KeyboardInterrupt):
    """The process was asked to stop."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(
            f"Stopped by {signal.Signals(signal_number).name}. "
            "Finished samples are kept, and the same command resumes the run."
        )
        self.signal_number = signal_number


_received: list[int] = []


def _stop(signal_number: int, frame: object) -> None:
    _received.append(signal_number)
    raise Stopped(signal_number)


def raise_if_stopped() -> None:
    """Raise `Stopped` again. The first is lost if it strikes inside a callback of the compiler."""
    if _received:
        raise Stopped(_received[0])


def _stop_signals() -> tuple[signal.Signals, ...]:
    """Return the signals that this thread may handle: only the main one can."""
    return STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()


@contextmanager
def handlers_kept() -> Iterator[None]:
    """Undo any change to the handlers. Importing dask_jobqueue makes Ctrl-C exit with 0."""
    handlers = {number: signal.getsignal(number) for number in _stop_signals()}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            if handler is not None:
                signal.signal(number, handler)


@contextmanager
def stop_on_signals() -> Iterator[None]:
    """Raise `Stopped` on Ctrl-C, SIGTERM or, except under nohup, a closed terminal."""
    with handlers_kept():
        for number in _stop_signals():
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, _stop)
        try:
            yield
        finally:
            _received.clear()
