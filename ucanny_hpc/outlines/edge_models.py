"""What an instrument would record across each kind of edge."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

# The signal at some depths inside objects of some radii, given the deepest that is seen, where it
# is about 1, and the kind's own constants. All are arrays that broadcast.
Signal = Callable[[np.ndarray, np.ndarray, float, np.ndarray], np.ndarray]
# From the mean and the SD of light to the mean grey level, with its slope.
Response = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


class Constant(NamedTuple):
    """A constant that all of an image's objects share, and what is believed of it beforehand."""

    start: float
    spread: float
    least: float
    most: float


class Kind(NamedTuple):
    signal: Signal
    constants: tuple[Constant, ...]


def _step(depth: np.ndarray, radius: np.ndarray, seen: float, constants: np.ndarray) -> np.ndarray:
    return np.ones_like(depth)


def _shaded(
    depth: np.ndarray, radius: np.ndarray, seen: float, constants: np.ndarray
) -> np.ndarray:
    """A step, behind which the signal goes on rising or falling evenly."""
    return 1 + constants[0] * depth / seen


def _sphere(
    depth: np.ndarray, radius: np.ndarray, seen: float, constants: np.ndarray
) -> np.ndarray:
    """The chord t, absorbed as 1 - exp(-t / L). With no absorption, it is a sphere that glows."""

    def absorbed(depth: np.ndarray | float) -> np.ndarray:
        depth = np.minimum(depth, radius)
        return np.expm1(-(constants[0] + 1e-4) * np.sqrt(depth * (2 * radius - depth)) / seen)

    return absorbed(depth) / absorbed(seen)


def _rim(depth: np.ndarray, radius: np.ndarray, seen: float, constants: np.ndarray) -> np.ndarray:
    """Electrons escape more easily within a distance L of the edge: 1 + a exp(-depth / L)."""
    excess, reach = np.exp(constants)
    return 1 + excess * np.exp(-depth / reach)


KINDS = {
    "step": Kind(_step, ()),
    "shaded": Kind(_shaded, (Constant(0.0, 0.2, -1.5, 3.0),)),
    "sphere": Kind(_sphere, (Constant(1.0, 1.5, -1.0, 8.0),)),
    "rim": Kind(_rim, (Constant(-0.3, 0.7, -2.5, 2.0), Constant(0.7, 0.5, -0.3, 2.5))),
}
# The blur is a Gaussian. Its constants are the logarithm of a factor on its width, the shares of
# two wider ones (wings, or sharpening if negative), and its kurtosis (negative when out of focus).
BLUR = (
    Constant(0.0, 0.5, -1.2, 1.0),
    Constant(0.0, 0.1, -0.8, 0.6),
    Constant(0.0, 0.05, -0.4, 0.4),
    Constant(0.0, 0.3, -1.5, 1.5),
)
# Saturation hides the half of an edge that would show its shape, so that is taken to be plainer.
HALF_SEEN_BLUR = (
    BLUR[0],
    BLUR[1]._replace(spread=0.03),
    BLUR[2]._replace(spread=0.015),
    Constant(0.0, 0.02, -0.1, 0.1),
)


def blur_widths(core: np.ndarray | float) -> tuple[np.ndarray | float, ...]:
    return core, 2 * core + 0.3, 4 * core + 1


def line_spread(apart: np.ndarray, width: float, constants: np.ndarray) -> np.ndarray:
    """The share of a line's light that falls in a unit of length at some distances from it."""
    widths = blur_widths(width * np.exp(constants[0]))
    core, *wings = (np.exp(-((apart / sd) ** 2) / 2) / (sd * np.sqrt(2 * np.pi)) for sd in widths)
    squared = (apart / widths[0]) ** 2
    core *= 1 - constants[1] - constants[2] + constants[3] * ((squared - 6) * squared + 3) / 24
    return core + constants[1] * wings[0] + constants[2] * wings[1]


def linear(light: np.ndarray, spread: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return light, np.ones_like(light)


def transfer_curve(name: str | float, white: float) -> tuple[Response, Callable[..., np.ndarray]]:
    """Return sRGB's curve (IEC 61966-2-1) or a gamma's, with a straight toe, and its inverse."""
    gamma, lift, knee = (2.4, 0.055, 0.0031308) if name == "srgb" else (float(name), 0.0, 1e-4)
    toe = (1 + lift) * knee ** (1 / gamma) - lift

    def response(light: np.ndarray, spread: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        share = np.maximum(light / white, knee)
        curve, low = (1 + lift) * share ** (1 / gamma), share <= knee
        grey = np.where(low, light * toe / knee, (curve - lift) * white)
        return grey, np.where(low, toe / knee, curve / share / gamma)

    def light_of(grey: np.ndarray) -> np.ndarray:
        curve = white * (np.maximum(grey / white + lift, 0) / (1 + lift)) ** gamma
        return np.where(grey > toe * white, curve, grey * knee / toe)

    return response, light_of


def clipped(response: Response, limit: float, side: int, noise: np.ndarray) -> Response:
    """The mean of noisy grey levels that stop at an upper (1) or lower (-1) limit."""

    def limited(light: np.ndarray, spread: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        grey, slope = response(light, spread)
        scatter = np.hypot(noise, slope * spread)
        room = side * (limit - grey) / scatter
        below = ndtr(room)
        mean_room = room * below + np.exp(-(room**2) / 2) / np.sqrt(2 * np.pi)
        return limit - side * scatter * mean_room, slope * below

    return limited
