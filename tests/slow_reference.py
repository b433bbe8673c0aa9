"""The report's pipeline in SciPy: slow, obvious, in double precision, and not like the kernels."""

import numpy as np
from scipy import ndimage

SQUARE = np.ones((3, 3), bool)


def blur(image, sigma, kernel_size):
    y, x = np.mgrid[:kernel_size, :kernel_size] - kernel_size // 2
    kernel = np.exp(-(x**2 + y**2) / (2 * sigma**2))
    return ndimage.correlate(image.astype(float), kernel / kernel.sum(), mode="nearest")


def sobel(blurred):
    return [ndimage.sobel(blurred, axis, mode="nearest") / 8 for axis in (0, 1)]


def suppress(along_y, along_x):
    """Return the maxima, and the pixels that rounding could turn either way."""
    magnitude = np.hypot(along_y, along_x)
    sectors = np.degrees(np.arctan2(along_y, along_x)) / 45
    padded = np.pad(magnitude, 1, mode="edge")
    rival = np.zeros_like(magnitude)
    for y, x in np.ndindex(magnitude.shape):
        dy, dx = [(0, 1), (1, 1), (1, 0), (1, -1)][round(sectors[y, x]) % 4]
        ahead, behind = padded[y + 1 + dy, x + 1 + dx], padded[y + 1 - dy, x + 1 - dx]
        rival[y, x] = max(ahead, behind)
    close = (np.abs(magnitude - rival) < 1e-5 * magnitude.max()) & (magnitude != rival)
    return magnitude >= rival, close | (np.abs(sectors % 1 - 0.5) < 1e-3)


def hysteresis(weak, strong, kind):
    iterations = 1 if kind == "adjacent" else 0
    return ndimage.binary_dilation(strong, SQUARE, iterations, mask=weak | strong)


def close(edges, iterations):
    if not iterations:
        return edges
    pad = iterations + 1
    return ndimage.binary_closing(np.pad(edges, pad), SQUARE, iterations)[pad:-pad, pad:-pad]


def regions(closed):
    return ndimage.label(~closed)[0]


def fill(region):
    return ndimage.binary_fill_holes(region, SQUARE)


def closed_regions(labels):
    """Return {number: its pixels, holes filled} for the regions that are off the frame."""
    frame = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    return {int(n): fill(labels == n) for n in np.unique(labels) if n and n not in frame}


def innermost(filled, shape):
    owner = np.zeros(shape, int)
    for number in sorted(filled, key=lambda n: -filled[n].sum()):
        owner[filled[number]] = number
    return owner


def pixel_area(labels, number):
    region = labels == number
    return region.sum() + (ndimage.binary_dilation(region, SQUARE) & (labels == 0)).sum()


def match(layers, found, shape):
    """Return {layer: (status, region)}, given the filled pixels of each layer and each region."""
    layer_at, region_at = innermost(layers, shape), innermost(found, shape)
    iou = {
        (layer, region): (a & b).sum() / (a | b).sum()
        for layer, a in layers.items()
        for region, b in found.items()
    }
    best = {k: max(found, key=lambda r, k=k: iou[k, r], default=0) for k in layers}
    best = {layer: region for layer, region in best.items() if iou.get((layer, region), 0) > 0.5}
    shares = {k: np.bincount(region_at[layer_at == k]) / (layer_at == k).sum() for k in layers}
    holders = {k: int(s.argmax()) for k, s in shares.items() if s.max() > 0.5}

    def within(inner, outer):
        return not (inner & ~outer).any()

    def outcome(layer):
        region = best.get(layer)
        rivals = [other for other in best if best[other] == region]
        if region and max(rivals, key=lambda k: iou[k, region]) == layer:
            holds_neighbour = any(
                holder and within(found[holder], found[region])
                for other, holder in holders.items()
                if not within(layers[other], layers[layer])
            )
            return (3 if holds_neighbour else 1), region
        holder = holders.get(layer)
        if holder == 0:
            return 2, 0
        if holder and found[holder].sum() > layers[layer].sum():
            return 3, holder
        return 4, None

    return {layer: outcome(layer) for layer in layers}
