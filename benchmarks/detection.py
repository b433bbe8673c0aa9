"""How well objects are found with no options, beside Otsu's threshold plus a watershed.

    python benchmarks/detection.py DATA [--samples 200] [--zoom 1] [--invert]

DATA holds particles/ (NAME.png and NAME_mask.png, from EMPS) and images/ (dsb2018_img2d.tif,
dsb2018_mask2d.tif and nuclei_hot_pixel_2ch.tif). Outermost layers that are detected in at least
half of the samples are scored, holes filled, at IoU > 0.5, among the objects clear of the frame.
The peer is given the better polarity and the better of two marker spacings for each image.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import xarray as xr
from scipy import ndimage
from skimage import data, feature, filters, io, morphology, segmentation

import ucanny_hpc
from ucanny_hpc.images.phantoms import render, smooth_shape


def measure(image: np.ndarray, samples: int) -> xr.Dataset:
    with tempfile.TemporaryDirectory() as folder:
        result = ucanny_hpc.run(
            image, folder, samples=samples, keep_labels=0, quiet=True, workers=1
        )
        return result.assign(detection=(result.status == 1).mean("sample")).load()


def found_layers(result: xr.Dataset) -> xr.Dataset:
    return result.isel(layer=((result.parent_layer == 0) & (result.detection >= 0.5)).values)


def found_labels(result: xr.Dataset) -> np.ndarray:
    """Return an image of the found layers, each with the layers inside it."""
    outermost = np.zeros(result.sizes["layer"] + 1, int)
    for layer, parent in enumerate(result.parent_layer.values, 1):
        outermost[layer] = outermost[parent] or layer
    outermost[~np.isin(outermost, found_layers(result).layer)] = 0
    return outermost[result.reference.values]


def f1_score(found: np.ndarray, truth: np.ndarray) -> float:
    found, truth = (segmentation.clear_border(labels).astype(int) for labels in (found, truth))
    shared = np.zeros((found.max() + 1, truth.max() + 1))
    np.add.at(shared, (found, truth), 1)
    found_areas, true_areas = shared.sum(axis=1)[1:], shared.sum(axis=0)[1:]
    matches = np.count_nonzero(3 * shared[1:, 1:] > np.add.outer(found_areas, true_areas))
    return 2 * matches / (np.count_nonzero(found_areas) + np.count_nonzero(true_areas))


def watershed(image: np.ndarray, spacing: int = 10) -> np.ndarray:
    """The peer, for bright objects whose centres are at least `spacing` pixels apart."""
    smooth = ndimage.gaussian_filter(image.astype(float), 2)
    inside = morphology.remove_small_objects(smooth > filters.threshold_otsu(smooth), max_size=30)
    inside = morphology.remove_small_holes(inside, max_size=1000)
    depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(inside), 1)
    peaks = feature.peak_local_max(depth * inside, spacing, exclude_border=False)
    markers = np.zeros(image.shape, int)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    labels = segmentation.watershed(-depth, markers, mask=inside)
    areas = np.bincount(labels.ravel())
    return labels * (areas >= np.median(areas) / 4)[labels]


def score(name: str, paths: tuple[Path, Path], options: argparse.Namespace) -> tuple[float, ...]:
    """Print and return our F1, the peer's, and the share of our objects that is stable."""
    image, truth = map(io.imread, paths)
    image = image[..., :3].mean(axis=-1) if image.ndim == 3 else image.astype(float)
    if options.zoom != 1:
        image = ndimage.zoom(image, options.zoom).round()
        truth = ndimage.zoom(truth, options.zoom, order=0)
    if options.invert:
        image, truth = (255 - image).T, truth.T
    result = measure(image, options.samples)
    scores = (
        f1_score(found_labels(result), truth),
        max(f1_score(watershed(sign * image, gap), truth) for sign in (1, -1) for gap in (5, 10)),
        np.mean(found_layers(result).detection.values >= 0.95),
    )
    print_row(name, scores)
    return scores


def print_row(name: str, scores: tuple[float, ...]) -> None:
    print(f"{name:14}{scores[0]:6.2f}{scores[1]:11.2f}{scores[2]:8.0%}", flush=True)


def print_counts(folder: Path, samples: int) -> None:
    hot = ucanny_hpc.read_image(folder / "images/nuclei_hot_pixel_2ch.tif").values[1]
    cold = np.where(hot == hot.max(), ndimage.median_filter(hot, 3), hot)
    centres = [
        50 + 30 / np.sqrt(3) * np.array([np.sin(a), np.cos(a)]) for a in np.radians([0, 120, 240])
    ]
    discs = render((100, 100), [smooth_shape(centre, 15, contrast=100) for centre in centres], 0.7)
    rng = np.random.default_rng(0)
    scenes = {
        "coins (24)": data.coins(),
        "nuclei with the hot pixel": hot,
        "nuclei without it": cold,
        "touching discs (3)": discs + rng.normal(50, 3, discs.shape),
        "pure noise (0)": rng.normal(100, 5, (512, 512)),
    }
    print(f"\n{'objects':26}{'ours':>6}{'watershed':>11}")
    for name, image in scenes.items():
        layers = found_layers(measure(image, samples))
        theirs = len(np.unique(segmentation.clear_border(watershed(image)))) - 1
        print(f"{name:26}{layers.sizes['layer']:6}{theirs:11}", flush=True)
        if "discs" in name:
            print("  areas (707):", *np.nanmean(layers.area, axis=0).round().astype(int))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--zoom", type=float, default=1, help="rescale the scored images")
    parser.add_argument("--invert", action="store_true", help="invert and transpose them")
    options = parser.parse_args()

    print(f"{'F1':14}{'ours':>6}{'watershed':>11}{'stable':>8}")
    particles = []
    for mask in sorted(options.data.glob("particles/*_mask.png")):
        name = mask.stem.removesuffix("_mask")
        particles.append(score(name, (mask.with_stem(name), mask), options))
    print_row("particles", np.mean(particles, axis=0))
    images = options.data / "images"
    score("nuclei", (images / "dsb2018_img2d.tif", images / "dsb2018_mask2d.tif"), options)
    print_counts(options.data, options.samples)


if __name__ == "__main__":
    main()
