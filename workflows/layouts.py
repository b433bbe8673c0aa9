"""Are the right objects found, and their areas held? Prints the table of docs/detection.md.

    python workflows/layouts.py [--images 20] [--only TEXT]

Each scene is of a kind that misleads a threshold or Canny alone, and draws its own constants.
"""

import argparse
import tempfile
import zlib
from typing import NamedTuple

import numpy as np
import shapely
from numpy.random import Generator
from scipy import ndimage
from shapely import affinity

import ucanny_hpc
from ucanny_hpc.images.phantoms import Shape, render


class Scene(NamedTuple):
    image: np.ndarray
    objects: list[shapely.Polygon]  # in (y, x)


def disc(y: float, x: float, radius: float) -> shapely.Polygon:
    return shapely.Point(y, x).buffer(radius, quad_segs=64)


def cover(size: tuple[int, int], objects: list[shapely.Polygon], blur: float) -> np.ndarray:
    rings = [
        Shape(np.array(ring.coords)[:-1], -1 if index else 1)
        for one in objects
        for index, ring in enumerate(shapely.get_rings(one))
    ]
    return render(size, rings, blur)


def mottle(rng: Generator, size: tuple[int, int]) -> np.ndarray:
    field = ndimage.gaussian_filter(rng.normal(size=size), rng.uniform(1.5, 3))
    return 1 + rng.uniform(0.04, 0.13) * field / field.std()


def photons(rng: Generator, light: np.ndarray) -> np.ndarray:
    return rng.poisson(np.maximum(light, 0)).astype(np.uint16)


def lattice(rng: Generator, count: int, pitch: int, radii: tuple[float, float]) -> list:
    centres = pitch * (np.array(list(np.ndindex(count, count))) + 0.5)
    return [disc(*centre + rng.uniform(-3, 3, 2), rng.uniform(*radii)) for centre in centres]


def scatter(rng: Generator, room: shapely.Polygon, radii: np.ndarray) -> list[shapely.Polygon]:
    """Place as many of the discs as fit, the largest first."""
    placed = []
    for radius in np.sort(radii)[::-1]:
        for centre in rng.uniform(*np.reshape(room.bounds, (2, 2)), (100, 2)):
            if room.contains(clear := disc(*centre, radius + 8)):
                placed.append(disc(*centre, radius))
                room = room.difference(clear.buffer(-8))
                break
    return placed


def two_valued(size: tuple[int, int], objects: list[shapely.Polygon]) -> Scene:
    """The true objects of a mask are its pixels."""
    labels, count = ndimage.label(cover(size, objects, 0) > 0.5)
    squares = (np.argwhere(labels == label).T - 0.5 for label in range(1, count + 1))
    pixels = [shapely.union_all(shapely.box(*corners, *corners + 1)) for corners in squares]
    return Scene(np.uint8(255) * (labels > 0), pixels)


def dish(rng: Generator) -> Scene:
    radius, size = rng.uniform(180, 210), (440, 440)
    floor = disc(220, 220, radius - rng.uniform(5, 10))
    colonies = scatter(rng, floor, np.exp(rng.uniform(np.log(4), np.log(30), rng.integers(12, 30))))
    blur, ground = rng.uniform(0.7, 1.3), rng.uniform(50, 90)
    image = 20 + 150 * cover(size, [disc(220, 220, radius)], blur)
    image += (150 - ground) * (cover(size, colonies, blur) - cover(size, [floor], blur))
    return Scene(np.round(image + rng.normal(0, 3, size)).astype(np.uint16), colonies)


def leaf(rng: Generator) -> Scene:
    length, width, size = rng.uniform(150, 190), rng.uniform(40, 60), (200, 420)
    radius = (length**2 + width**2) / (2 * width)
    blade = disc(100 + radius - width, 210, radius) & disc(100 - radius + width, 210, radius)
    blade = affinity.rotate(blade, rng.uniform(-8, 8))
    blade -= shapely.union_all(scatter(rng, blade, rng.uniform(3.5, 14, rng.integers(3, 8))))
    shade = 150 * cover(size, [blade], rng.uniform(0.7, 1.3)) * mottle(rng, size) ** 0.5
    return Scene(np.round(240 - shade + rng.normal(0, 2, size)).astype(np.uint16), [blade])


def mixed_sizes(rng: Generator) -> Scene:
    size, radii = (400, 600), np.geomspace(rng.uniform(100, 150), rng.uniform(5, 9), 12)
    discs = scatter(rng, shapely.box(0, 0, *size), radii)
    light = 600 * cover(size, discs, rng.uniform(0.7, 1.3)) * mottle(rng, size)
    return Scene(photons(rng, 100 + light), discs)


def worms(rng: Generator) -> Scene:
    size, bodies = (340, 360), []
    for y in range(32, 320, 55):
        x = np.linspace(-1, 1, 200) * rng.choice([20, 90, 140]) * rng.uniform(0.8, 1)
        wave = rng.choice([0, 15]) * np.sin(x / rng.uniform(18, 26) + rng.uniform(0, 7))
        spine = shapely.LineString(np.c_[y + wave + 0.03 * x, 180 + x])
        bodies.append(spine.buffer(rng.uniform(3.5, 8)))
    light = 450 * cover(size, bodies, rng.uniform(0.7, 1.3)) * mottle(rng, size)
    return Scene(photons(rng, 100 + light), bodies)


def rosette(rng: Generator) -> Scene:
    count, parts = rng.integers(5, 9), [disc(130, 130, rng.uniform(9, 14))]
    for angle in 360 * (np.arange(count) + rng.random() + rng.uniform(-0.1, 0.1, count)) / count:
        reach = 130 + rng.uniform(70, 90)
        blade = affinity.scale(disc(130, reach, 1), rng.uniform(12, 17), rng.uniform(22, 29))
        stalk = shapely.LineString([(130, 130), (130, reach)]).buffer(rng.uniform(2.5, 4))
        parts.append(affinity.rotate(blade | stalk, angle, (130, 130)))
    return two_valued((260, 260), [shapely.union_all(parts)])


def scars(rng: Generator) -> Scene:
    size, discs = (256, 256), lattice(rng, 4, 64, (10, 17))
    image = 1000 + 2000 * cover(size, discs, rng.uniform(0.7, 1.3)) + rng.normal(0, 80, size)
    image += rng.normal(0, rng.uniform(20, 100), (256, 1))
    for row in rng.integers(256, size=rng.integers(3, 7)):
        start = rng.integers(200)
        image[row, start : start + rng.integers(50, 170)] += rng.uniform(3000, 6000)
    return Scene(image.astype(np.uint16), discs)


def patches(rng: Generator) -> Scene:
    return two_valued((160, 160), lattice(rng, 4, 40, (1.45, 4.5)))


def vignette(rng: Generator) -> Scene:
    size, discs = (320, 320), lattice(rng, 5, 64, (11, 16))
    y, x = np.indices(size) - rng.uniform(140, 180, (2, 1, 1))
    lamp = 2000 * np.exp(-(y**2 + x**2) / (2 * rng.uniform(90, 130) ** 2))
    shade = rng.uniform(0.4, 0.7) * cover(size, discs, rng.uniform(0.7, 1.3))
    return Scene(photons(rng, 20 + lamp * (1 - shade)), discs)


LAYOUTS = {
    "colonies in a dish": dish,
    "a leaf with holes": leaf,
    "mixed sizes": mixed_sizes,
    "rods and worms": worms,
    "a rosette, as a mask": rosette,
    "scan lines": scars,
    "patches of 6 to 60 pixels": patches,
    "a vignette": vignette,
}


class Verdict(NamedTuple):
    all_right: bool  # each object was found once and whole, and nothing else was counted
    errors: np.ndarray  # of each area less its holes, as a share; NaN if it was missed
    held: np.ndarray


def judge(scene: Scene, samples: int = 200) -> Verdict:
    with tempfile.TemporaryDirectory() as folder:
        data = ucanny_hpc.run(scene.image, folder, samples=samples, keep_labels=0, quiet=True)
        deepest = shapely.get_point(shapely.maximum_inscribed_circle(scene.objects), 0)
        rows, columns = shapely.get_coordinates(deepest).round().astype(int).T
        layers = data.reference.values[rows, columns]
        table = data.ucanny.summary("net_area").to_dataframe().reindex(layers)
        counts = data.object_count.values
    truth = shapely.area(scene.objects)
    errors = table["estimate"].to_numpy() / truth - 1
    return Verdict(
        bool((counts == len(truth)).all() and (np.abs(errors) < 0.25).all()),
        errors,
        ((table["lower"] <= truth) & (truth <= table["upper"])).to_numpy(),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=20)
    parser.add_argument("--only", default="", help="scenes whose name contains this text")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print("| Scene | Images with the right objects | Objects | Median error | Coverage |")
    print("|---" * 5 + "|")
    for name in (name for name in LAYOUTS if options.only in name):
        rng = np.random.default_rng([options.seed, zlib.crc32(name.encode())])
        verdicts = [judge(LAYOUTS[name](rng)) for _ in range(options.images)]
        right, errors, held = map(np.hstack, zip(*verdicts, strict=True))
        cells = f"{right.sum()} of {len(right)}", len(held), f"{np.nanmedian(errors):+.2%}"
        print(f"| {name} | {' | '.join(map(str, cells))} | {held.mean():.0%} |", flush=True)


if __name__ == "__main__":
    main()
