"""Otsu's threshold and scikit-image's watershed, as a segmenter for bright, touching objects.

ucanny preview cells.tif --segmenter workflows/watershed.py:segment
ucanny run cells.tif -o cells.zarr --segmenter workflows/watershed.py:segment
"""

import numpy as np
from scipy import ndimage
from skimage import feature, filters, segmentation

BLUR = 1.5
SMALLEST_RADIUS = 7


def segment(image: np.ndarray) -> np.ndarray:
    """Return a label for each object, and 0 on the background."""
    smooth = ndimage.gaussian_filter(image, BLUR)
    inside = ndimage.binary_fill_holes(smooth > filters.threshold_otsu(smooth))
    depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(inside), BLUR)
    peaks = feature.peak_local_max(depth * inside, SMALLEST_RADIUS, exclude_border=False)
    markers = np.zeros(image.shape, np.int32)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    return segmentation.watershed(-depth, markers, mask=inside)
