"""Scenes with the kinds of edge that instruments record. Each image draws its own constants."""

import io
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage, signal, special

from ucanny_hpc.images.phantoms import Shape, render, smooth_shape

CELL, FINE = 76, 4
Generator = np.random.Generator
# The signal inside an object, from the depth behind its boundary and a solid's thickness there.
Inside = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Stage(NamedTuple):
    rng: Generator
    side: int
    shapes: list[Shape]
    blur: float  # the optics' SD

    def flat(self) -> np.ndarray:
        return render((self.side,) * 2, self.shapes, self.blur)

    def noisy(self, image: np.ndarray, noise: float) -> np.ndarray:
        return eight_bit(image + self.rng.normal(0, noise, image.shape))

    def through_optics(self, fine: np.ndarray, kernel: np.ndarray | None = None) -> np.ndarray:
        """Blur an image of half pixels, by default as a Gaussian, and bin it into whole ones."""
        if kernel is None:
            return binned(ndimage.gaussian_filter(fine, 2 * self.blur), 2)
        return binned(signal.fftconvolve(fine, kernel / kernel.sum(), "same"), 2)

    def solids(self, inside: Inside) -> np.ndarray:
        """Return the shapes in half pixels, each the shadow of a solid as thick as it is wide."""
        image = np.zeros((2 * self.side,) * 2)
        for shape in self.shapes:
            top, left = (shape.centre // CELL * CELL).astype(int)
            y, x = (np.indices((FINE * CELL,) * 2) + 0.5) / FINE - 0.5
            way = x + left - shape.centre[1] + 1j * (y + top - shape.centre[0])
            rim = (shape.vertices - shape.centre) @ np.array([1j, 1])
            lean = np.cos(np.angle((np.roll(rim, -1) - np.roll(rim, 1)) / 1j / rim))
            reach, lean = (
                np.interp(np.angle(way), np.angle(rim), values, period=2 * np.pi)
                for values in (np.abs(rim), lean)
            )
            depth = (reach - np.abs(way)) * lean
            chord = 2 * np.sqrt(shape.area / np.pi * np.maximum(1 - np.abs(way / reach) ** 2, 0))
            patch = inside(np.maximum(depth, 0), chord) * np.clip(FINE * depth + 0.5, 0, 1)
            image[2 * top : 2 * (top + CELL), 2 * left : 2 * (left + CELL)] = binned(
                patch, FINE // 2
            )
        return image

    def half_pixel_shapes(self) -> np.ndarray:
        return render((2 * self.side,) * 2, [Shape(2 * s.vertices + 0.5) for s in self.shapes])

    def textured(self, inside: bool) -> np.ndarray:
        """Return the shapes with texture in or around them, which half the time is not blurred."""
        field = self.rng.normal(size=(2 * self.side,) * 2)
        field = ndimage.gaussian_filter(field, 2 * self.rng.uniform(1.5, 4))
        field *= self.rng.uniform(0.06, 0.17) / field.std()
        if self.rng.random() < 0.5:
            shapes = self.half_pixel_shapes()
            return self.through_optics(shapes + (shapes if inside else 1 - shapes) * field)
        shapes = self.flat()
        return shapes + (shapes if inside else 1 - shapes) * binned(field, 2)


def binned(image: np.ndarray, side: int) -> np.ndarray:
    return image.reshape(len(image) // side, side, -1, side).mean(axis=(1, 3))


def eight_bit(image: np.ndarray) -> np.ndarray:
    return np.round(image).clip(0, 255).astype(np.uint8)


def _transmission(stage: Stage, paths: tuple[float, float]) -> np.ndarray:
    path = stage.rng.uniform(*paths)
    absorbed = stage.through_optics(stage.solids(lambda depth, chord: -np.expm1(-chord / path)))
    return stage.noisy(stage.rng.uniform(190, 225) * (1 - absorbed), stage.rng.uniform(2.5, 5))


def thin_spheres(stage: Stage) -> np.ndarray:
    return _transmission(stage, (50, 100))


def dense_spheres(stage: Stage) -> np.ndarray:
    return _transmission(stage, (10, 22))


def glowing_spheres(stage: Stage) -> np.ndarray:
    light = 20 + stage.through_optics(stage.solids(lambda _, chord: chord)) * stage.rng.uniform(
        3, 4
    )
    gain = stage.rng.uniform(0.4, 1)
    return eight_bit(gain * stage.rng.poisson(light / gain))


def _rims(stage: Stage) -> np.ndarray:
    excess, reach = stage.rng.uniform(0.5, 1.2), stage.rng.uniform(1.3, 3)
    return stage.through_optics(stage.solids(lambda depth, _: 1 + excess * np.exp(-depth / reach)))


def bright_rims(stage: Stage) -> np.ndarray:
    return stage.noisy(40 + 95 * _rims(stage), stage.rng.uniform(3, 6))


def _either_way(stage: Stage, scene: np.ndarray, dark: float, bright: float) -> np.ndarray:
    return dark + (bright - dark) * (scene if stage.rng.random() < 0.5 else 1 - scene)


def photograph(stage: Stage) -> np.ndarray:
    light = _either_way(
        stage, stage.flat(), stage.rng.uniform(0.03, 0.1), stage.rng.uniform(0.6, 0.8)
    )
    light = np.maximum(light + stage.rng.normal(0, 0.006, light.shape), 0.004)
    return eight_bit(255 * (1.055 * light ** (1 / 2.4) - 0.055))


def linear_photograph(stage: Stage) -> np.ndarray:
    grey = _either_way(stage, stage.flat(), stage.rng.uniform(40, 80), stage.rng.uniform(200, 230))
    return np.dstack([stage.noisy(grey, 3) for _ in range(3)])


def saturated(stage: Stage) -> np.ndarray:
    return stage.noisy(30 + stage.rng.uniform(300, 550) * stage.flat(), stage.rng.uniform(3, 5))


def _distances(reach: int) -> np.ndarray:
    return np.hypot(*np.indices((4 * reach + 1,) * 2) - 2 * reach) / 2


def airy(stage: Stage) -> np.ndarray:
    x = _distances(24) * 1.33 / stage.blur + 1e-9
    scene = stage.through_optics(stage.half_pixel_shapes(), (special.j1(x) / x) ** 2)
    return stage.noisy(40 + 160 * scene, stage.rng.uniform(3, 6))


def defocus(stage: Stage) -> np.ndarray:
    disc = np.clip(2 * (2 * stage.blur - _distances(6)) + 0.5, 0, 1)
    scene = stage.through_optics(stage.half_pixel_shapes(), disc)
    return stage.noisy(_either_way(stage, scene, 40, 200), stage.rng.uniform(3, 6))


def shading(stage: Stage) -> np.ndarray:
    y, x = np.indices((stage.side,) * 2) / stage.side - stage.rng.uniform(0.3, 0.7, (2, 1, 1))
    lamp = 1 - stage.rng.uniform(0.3, 0.6) * (y**2 + x**2)
    return stage.noisy(lamp * _either_way(stage, stage.flat(), 50, 220), stage.rng.uniform(3, 6))


def sharpened(stage: Stage) -> np.ndarray:
    image = stage.noisy(_either_way(stage, stage.flat(), 70, 180), stage.rng.uniform(2, 4)) * 1.0
    detail = image - ndimage.gaussian_filter(image, stage.rng.uniform(1, 2))
    return eight_bit(image + stage.rng.uniform(0.5, 1.2) * detail)


def jpeg(stage: Stage) -> np.ndarray:
    image, file = (
        stage.noisy(_either_way(stage, stage.flat(), 50, 200), stage.rng.uniform(3, 6)),
        io.BytesIO(),
    )
    Image.fromarray(image).save(file, "JPEG", quality=75)
    return np.asarray(Image.open(file))


def textured_objects(stage: Stage) -> np.ndarray:
    return stage.noisy(40 + 135 * stage.textured(inside=True), 3)


def textured_ground(stage: Stage) -> np.ndarray:
    return stage.noisy(75 + 130 * stage.textured(inside=False), 3)


def two_kinds(stage: Stage) -> np.ndarray:
    """Flat objects among glowing spheres or rimmed ones."""
    flat, others = (stage._replace(shapes=stage.shapes[k::2]) for k in (0, 1))
    if stage.rng.random() < 0.5:
        scene = _rims(others) * 0.7
    else:
        scene = stage.through_optics(others.solids(lambda _, chord: chord / 32))
    return stage.noisy(30 + 130 * (flat.flat() + scene), stage.rng.uniform(3, 5))


INSTRUMENTS = {
    "thin spheres in TEM": thin_spheres,
    "dense spheres in TEM": dense_spheres,
    "fluorescent spheres": glowing_spheres,
    "bright rims in SEM": bright_rims,
    "sRGB photograph": photograph,
    "linear photograph": linear_photograph,
    "saturated": saturated,
    "textured objects": textured_objects,
    "textured ground": textured_ground,
    "two kinds": two_kinds,
    "Airy blur": airy,
    "defocus": defocus,
    "shading": shading,
    "sharpened": sharpened,
    "JPEG 75": jpeg,
}
ALONE = list(INSTRUMENTS)[:9]  # the kinds that are also tried with one object in an image


def draw(name: str, rng: Generator, per_side: int = 5) -> tuple[np.ndarray, list[Shape]]:
    """Return an 8-bit image of discs, ellipses and lobed shapes of radius 10 to 22."""
    shapes = []
    for cell in np.ndindex(per_side, per_side):
        lobes = int(rng.integers(2, 5))
        forms = (
            {},
            {"aspect": rng.uniform(1, 1.6)},
            {"lobes": lobes, "depth": rng.uniform(0, 0.3 / lobes)},
        )
        centre = CELL * np.add(cell, 0.5) + rng.uniform(-2, 2, 2)
        shapes.append(
            smooth_shape(
                centre, rng.uniform(10, 22), angle=rng.uniform(0, 7), **forms[rng.integers(3)]
            )
        )
    return INSTRUMENTS[name](Stage(rng, per_side * CELL, shapes, rng.uniform(0.9, 1.8))), shapes
