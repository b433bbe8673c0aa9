"""An image's gradient, looked at across outlines."""

import math

import numpy as np

from ucanny_hpc.compiled.jit import entry, int64, unsigned
from ucanny_hpc.edges.detector import Detector, EdgeDraw, detect_edges, make_rings
from ucanny_hpc.edges.directions import UNIT_VECTORS
from ucanny_hpc.edges.filters import peak_variances
from ucanny_hpc.edges.grid import Grid, pixel_at
from ucanny_hpc.edges.planes import Planes, make_planes
from ucanny_hpc.edges.skipping import without_suppression
from ucanny_hpc.outlines.polygons import Polygons
from ucanny_hpc.sampling.pixel_noise import UNPERTURBED

_NOISY_COPIES = 2


@entry
def _sample_across(
    grid: Grid,
    magnitude: np.ndarray,
    direction: np.ndarray,
    points: np.ndarray,
    normals: np.ndarray,
    pitch: np.ndarray,
    offsets: np.ndarray,
    slopes: np.ndarray,
) -> None:
    for k in range(len(points)):
        for column in range(len(offsets)):
            point, slope = points[k] + offsets[column] * pitch[k] * normals[k], 0.0
            top, left = int64(math.floor(point.imag)), int64(math.floor(point.real))
            for y in range(max(top, 0), min(top + 2, grid.height)):
                for x in range(max(left, 0), min(left + 2, grid.width)):
                    pixel = unsigned(pixel_at(grid, y, x))
                    way = UNIT_VECTORS[direction[pixel]]
                    weight = (1 - abs(point.imag - y)) * (1 - abs(point.real - x))
                    along = way[0] * normals[k].imag + way[1] * normals[k].real
                    slope -= weight * along * magnitude[pixel]
            slopes[k, column] = slope


class Gradients:
    """The gradient of the unperturbed image under one filter, or of a sample until it is reset."""

    def __init__(self, detector: Detector, masks: np.ndarray) -> None:
        self.detector, self.grid, self.masks = without_suppression(detector), detector.grid, masks
        self.filter_variance = float(peak_variances(masks[np.newaxis])[0])
        self.filter_width = math.sqrt(self.filter_variance)
        # Noise is smoothed by its own correlation too. Its ridge takes Sobel's lesser variance.
        variance = self.filter_variance - (len(masks) == 1) / 6
        spread = np.arange(len(detector.image.correlation)) - len(detector.image.correlation) // 2
        weights = detector.image.correlation.astype(np.float64)
        self.noise_width = math.sqrt(variance + np.average(spread**2, weights=weights))
        self._rings = make_rings(detector, masks.shape[-1])
        self.planes: Planes = make_planes(self.grid, detector.colour.channels, 0)
        self.show()

    def show(self, sample: int = UNPERTURBED, masks: np.ndarray | None = None) -> None:
        draw = EdgeDraw(sample, self.masks if masks is None else masks, math.inf, math.inf)
        detect_edges(self.detector, draw, self._rings, self.planes)

    def across(
        self, polygons: Polygons, offsets: np.ndarray, pitch: np.ndarray | float = 1.0
    ) -> np.ndarray:
        """Return how fast the image darkens outward, by vertex and by offset times the pitch."""
        slopes = np.empty((len(polygons.points), len(offsets)), np.float32)
        _sample_across(
            self.grid,
            self.planes.linear,
            self.planes.direction,
            polygons.points,
            polygons.normals,
            (pitch * np.ones(len(polygons.owner)))[polygons.ring],
            offsets.astype(np.float64),
            slopes,
        )
        return slopes

    def noise_across(
        self, polygons: Polygons, offsets: np.ndarray, pitch: np.ndarray | float = 1.0
    ) -> np.ndarray:
        """Return what the study's noise adds to `across`, in each of a few samples."""
        noisy = []
        for sample in range(_NOISY_COPIES):
            self.show(sample)
            noisy.append(self.across(polygons, offsets, pitch))
        self.show()
        return np.array(noisy, np.float64) - self.across(polygons, offsets, pitch)

    def noise_near(self, polygons: Polygons) -> np.ndarray:
        """Return the SD that the study's noise gives a component of the gradient, by ring."""
        noise = self.noise_across(polygons, np.array([-2, 0, 2]), self.filter_width)
        return np.sqrt(polygons.mean(np.mean(noise**2, axis=(0, 2))))
