"""The ways of taking a sample, and what the other parts need to know of each."""

from typing import NamedTuple

THRESHOLDS = ("low", "high", "reference_low", "reference_high")
# The settings that turn a gradient into closed regions, and those that make the gradient.
CLOSING = (
    *THRESHOLDS,
    "threshold_scale",
    "suppression",
    "hysteresis",
    "closing",
    "bridge",
    "texture",
)
GRADIENT = ("sigma", "reference_sigma", "kernel_size", "filter", "colour")
# The words that `objects` takes. Anything else is the user's own objects.
SOURCES = ("auto", "network", "edges", "edges-once")


class Method(NamedTuple):
    name: str
    unused: tuple[str, ...]  # settings that have no effect
    reason: str  # why not
    draws: tuple[str, ...]  # which of blur and thresholds vary between samples
    edges_in_labels: bool  # in a label image, 0 is an edge and not the background
    seconds_per_pixel: float  # roughly, of one sample


EDGES = Method("edges", (), "", ("blur", "thresholds"), True, 1.5e-9)
EDGES_ONCE = Method("tracing", (), "", ("blur",), False, 1.2e-9)
GUIDED = EDGES_ONCE._replace(unused=CLOSING, reason="The objects are not found from edges")
SEGMENTER = Method(
    "segmenter",
    (*CLOSING, *GRADIENT, "objects", "edge", "response"),
    "The segmenter replaces Canny",
    (),
    False,
    2e-7,
)
