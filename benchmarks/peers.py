"""The peers of speed.py, and its five scenes.

A peer is the report's pipeline for one sample, on one thread. It does less than ucanny_hpc: random
sampling only, with no matching, sub-pixel area or store.
"""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from skimage import feature, measure, morphology

NOISE, LOW, HIGH = 5, 0.1, 0.3


class Scene(NamedTuple):
    height: int
    width: int
    discs_per_side: int
    sigma: float
    kernel_size: int


SCENES = {
    "tiny": Scene(57, 57, 1, 3, 11),
    "small": Scene(100, 138, 2, 2, 23),
    "dense": Scene(512, 512, 8, 2, 17),
    "sparse": Scene(806, 1130, 2, 2, 23),
    "large": Scene(2048, 2048, 20, 2, 17),
}


def draw(scene: Scene, seed: int = 0) -> np.ndarray:
    """Return an 8-bit image of anti-aliased discs on a grid."""
    rng = np.random.default_rng(seed)
    image = np.full((scene.height, scene.width), 30, np.uint8)
    count, shift = scene.discs_per_side, 4
    for row, column in np.ndindex(count, count):
        centre = np.array([(column + 0.5) * scene.width, (row + 0.5) * scene.height]) / count
        radius = min(image.shape) / count * rng.uniform(0.22, 0.36)
        x, y, r = (int(value * 2**shift) for value in (*centre, radius))
        cv2.circle(image, (x, y), r, int(rng.integers(150, 230)), -1, cv2.LINE_AA, shift)
    return image


def opencv_sampler(image: np.ndarray, sigma: float, kernel_size: int) -> Callable[[], np.ndarray]:
    """Return a function that draws one sample and gives its regions' pixel counts."""
    cv2.setNumThreads(1)
    noise, floats, blurred, gx, gy, magnitude = np.empty((6, *image.shape), np.float32)
    noisy, edges, closed = np.empty((3, *image.shape), np.uint8)
    ix, iy = np.empty((2, *image.shape), np.int16)
    labels, grown = np.empty((2, *image.shape), np.uint16)
    square, border = np.ones((3, 3), np.uint8), cv2.BORDER_REPLICATE

    def sample() -> np.ndarray:
        cv2.randn(noise, 0, NOISE)
        cv2.add(image, noise, noisy, dtype=cv2.CV_8U)
        np.copyto(floats, noisy)
        cv2.GaussianBlur(floats, (kernel_size, kernel_size), sigma, blurred, borderType=border)
        cv2.Sobel(blurred, cv2.CV_32F, 1, 0, gx, scale=16, borderType=border)
        cv2.Sobel(blurred, cv2.CV_32F, 0, 1, gy, scale=16, borderType=border)
        peak = float(cv2.magnitude(gx, gy, magnitude).max())
        np.copyto(ix, gx, casting="unsafe")
        np.copyto(iy, gy, casting="unsafe")
        cv2.Canny(ix, iy, LOW * peak, HIGH * peak, edges, L2gradient=True)
        cv2.morphologyEx(edges, cv2.MORPH_CLOSE, square, closed)
        cv2.bitwise_not(closed, edges)
        count, _ = cv2.connectedComponents(edges, labels, connectivity=4, ltype=cv2.CV_16U)
        cv2.dilate(labels, square, grown)
        return cv2.calcHist([grown], [0], None, [count], [0, count])

    return sample


def skimage_sampler(image: np.ndarray, sigma: float, kernel_size: int) -> Callable[[], np.ndarray]:
    """The same in scikit-image, which sizes its own kernel and takes absolute thresholds."""
    rng = np.random.default_rng(0)
    peak = 8 * float(np.ptp(image)) / (sigma * np.sqrt(2 * np.pi))  # its Sobel is not normalised

    def sample() -> np.ndarray:
        noisy = image + NOISE * rng.standard_normal(image.shape, np.float32)
        edges = feature.canny(noisy, sigma, LOW * peak, HIGH * peak)
        labels = measure.label(~morphology.closing(edges, np.ones((3, 3))), connectivity=1)
        return np.bincount(morphology.dilation(labels, np.ones((3, 3))).ravel())

    return sample
