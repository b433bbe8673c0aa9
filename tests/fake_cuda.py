"""Stands in for CUDA, to test who gets which GPU. The samples come from the CPU."""

import contextlib
import importlib.machinery
import importlib.util
import os
import threading
import types
from dataclasses import replace

from ucanny_hpc.trials.gpu.devices import own_gpu
from ucanny_hpc.trials.mixing import make_trials

# In sys.modules, this makes the extra seem installed.
EXTRA = importlib.util.module_from_spec(importlib.machinery.ModuleSpec("numba_cuda", None))


class FakeCuda(types.ModuleType):
    """The little of `numba.cuda` that chooses among the GPUs of CUDA_VISIBLE_DEVICES."""

    def __init__(self, on_slice):
        super().__init__("numba.cuda")
        self._on_slice, self._thread = on_slice, threading.local()
        self.runtime = types.SimpleNamespace(get_version=lambda: (13, 0))
        self.capability = (9, 0)

    @property
    def gpus(self):
        names = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
        gpus = [self._current(name) for name in names if name]
        for gpu in gpus:
            gpu.compute_capability = self.capability
        return gpus

    @contextlib.contextmanager
    def _current(self, name):
        self._thread.gpu = name
        yield
        del self._thread.gpu

    def select_device(self, index):
        return self.gpus[index]

    def is_available(self):
        return bool(self.gpus)

    def cuda_error(self):
        return None if self.gpus else "CUDA_ERROR_NO_DEVICE"

    def current_context(self):
        return types.SimpleNamespace(device=types.SimpleNamespace(uuid=f"GPU-{self._thread.gpu}"))

    def make_trials(self, study):
        """Return trials that tell `on_slice` the current GPU and the range of each call."""
        trials = make_trials(replace(study, settings=study.settings.replace(device="cpu")))

        def run(start, stop, **labelling):
            if study.settings.on_gpu:
                with own_gpu():
                    self._on_slice(self._thread.gpu, start, stop)
            return trials.run(start, stop, **labelling)

        return types.SimpleNamespace(run=run)
