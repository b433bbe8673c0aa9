"""What every way of taking a sample is given, and what it gives back."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from ucanny_hpc.outlines.table import MEASURED, POPULATION
from ucanny_hpc.settings.inputs import Scalars
from ucanny_hpc.trials.stages import Stages, Window


class Rows(Protocol):
    def __getitem__(self, rows: slice, /) -> np.ndarray: ...


# Takes a sample's number and its label image, which it must use before it returns.
OnLabels = Callable[[int, Rows], None]


class Inputs(NamedTuple):
    """One row for each sample."""

    noise: np.ndarray  # the number of the sample whose pixel noise is added, or UNPERTURBED
    scalars: Scalars
    growth: np.ndarray  # (sample, layer): the factor that the method's own error puts on areas


class Results(NamedTuple):
    """One row for each sample, in measured pixels."""

    measured: np.ndarray  # (sample, layer, MEASURED); NaN unless matched
    region_area: np.ndarray
    status: np.ndarray
    layer_label: np.ndarray
    population: np.ndarray


def make_results(samples: int, layers: int) -> Results:
    by_layer = (np.zeros((samples, layers), dtype) for dtype in (np.float64, np.uint8, np.int32))
    measured = np.zeros((samples, layers, len(MEASURED)))
    return Results._make([measured, *by_layer, np.zeros((samples, len(POPULATION)))])


class Method(Protocol):
    """A study, ready to be sampled in one way. Threads may share it."""

    def measure(self, inputs: Inputs, kept: int, on_labels: OnLabels) -> Results:
        """Take the samples. The label images of the first `kept` go to `on_labels`."""

    def stages(self, inputs: Inputs, window: Window) -> Stages:
        """Return every step of one sample."""

    def centring(self) -> np.ndarray | float:
        """Return the factors, by layer and MEASURED, that undo what noise does to a shape."""
