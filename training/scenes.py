"""Drawn scenes with their label images: the kinds of picture that the public sets lack."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from training import clutter
from training.clutter import blurred, rough, texture
from training.shapes import SHAPES, agglomerated, lattice, log_uniform, outline, pick, scattered

LOOKS = {
    "flat": 0.25, "transmission": 0.25, "relief": 0.25, "glow": 0.07, "shell": 0.08,
    "varied": 0.07, "speckled": 0.03,
}  # fmt: skip
LAYOUTS = {"scattered": 0.34, "agglomerated": 0.36, "lattice": 0.1, "single": 0.1, "mixed": 0.1}
SCENES = {"objects": 0.5, "clean": 0.1, "blocks": 0.12, "dish": 0.11, "tissue": 0.09, "empty": 0.08}
LEAST_RADII = {"worm": 9, "star": 9, "lobed": 9, "rosette": 20, "ragged": 10}
SUBPIXEL_BITS = 4


@dataclass
class Style:
    """What the objects of one scene share. Their contrast is about 1."""

    look: str
    grain: np.ndarray  # the texture inside objects
    spread: float  # of the contrast, between objects
    rim: float
    rim_width: float
    light: complex  # the direction and strength of the lighting
    halo: float
    opacity: float
    holes: float  # the chance that an object is pierced
    specks: float  # the chance that it has faint marks inside


def draw_style(rng: Generator, side: int, radius: float) -> Style:
    grain = rough(rng, side, log_uniform(rng, 1, max(radius / 2, 1.5)))
    grain *= log_uniform(rng, 0.02, 0.3) * (rng.random() < 0.7)
    if radius > 12 and rng.random() < 0.35:
        facets = np.tanh(6 * texture(rng, side, radius * rng.uniform(0.2, 0.7), rng.uniform(1, 5)))
        granules = np.clip(3 * texture(rng, side, rng.uniform(1.5, radius / 6)) - 3, 0, 1)
        grain += rng.uniform(0, 0.25) * facets + rng.uniform(-0.5, 0.8) * granules
    return Style(
        look=pick(rng, LOOKS),
        grain=grain,
        spread=rng.uniform(0, 0.35),
        rim=rng.uniform(-0.6, 1.2),
        rim_width=log_uniform(rng, 0.08, 0.5),
        light=rng.uniform(0, 0.6) * np.exp(7j * rng.random()),
        halo=rng.uniform(-0.45, 0.25) * (rng.random() < 0.35),
        opacity=log_uniform(rng, 0.35, 3),
        holes=0.7 * (rng.random() < 0.08),
        specks=0.8 * (rng.random() < 0.2),
    )


def paint(
    rng: Generator, image: np.ndarray, labels: np.ndarray, points: np.ndarray, style: Style
) -> None:
    """Paint one object over the others, with the next label."""
    corners = np.c_[points.real, points.imag]
    low = np.floor(corners.min(axis=0)).astype(int) - 5
    size = np.ceil(corners.max(axis=0)).astype(int) + 6 - low
    start, stop = np.maximum(low, 0), np.minimum(low + size, len(image))
    if (stop <= start).any():
        return
    fine = np.zeros(2 * size[::-1], np.uint8)
    polygon = ((2 * (corners - low) + 0.5) * 2**SUBPIXEL_BITS).astype(np.int32)
    cv2.fillPoly(fine, [polygon], 255, shift=SUBPIXEL_BITS)
    cover = cv2.resize(fine, tuple(size), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    inside = cover > 0.5
    depth = cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, 5)
    radius = max(float(depth.max()), 1)
    share = np.maximum(depth - 0.5, 0.2) / radius
    chord = np.sqrt(share * (2 - share))
    here = np.s_[start[1] : stop[1], start[0] : stop[0]]
    part = np.s_[start[1] - low[1] : stop[1] - low[1], start[0] - low[0] : stop[0] - low[0]]

    level = np.full_like(cover, np.exp(style.spread * np.clip(rng.normal(), -2, 2)))
    if style.look == "transmission":
        level *= style.opacity * (chord if style.rim > 0 else 0.5 + 0.5 * chord)
    elif style.look == "glow":
        level *= chord ** (1.2 + 0.5 * style.rim)
    elif style.look == "relief":
        slope_y, slope_x = np.gradient(blurred(chord, 1) * radius)
        lit = np.tanh(slope_x * style.light.real + slope_y * style.light.imag)
        level *= 1 + style.rim * np.exp(-share / style.rim_width) + 0.6 * lit
    elif style.look == "shell":
        level *= 1 + 0.75 * np.tanh(2 * style.rim) * np.tanh((share - 0.15 - style.rim_width) * 9)
    elif style.look == "varied":
        level *= rng.uniform(0.5, 1.8) * rng.choice([1, 1, 1, -0.6])
    for chance, is_hole in ((style.holes, True), (style.specks, False)):
        deep = np.argwhere(share > 0.45) if radius > 5 and rng.random() < chance else []
        for y, x in rng.choice(deep, rng.integers(1, 6)) if len(deep) else []:
            reach = max(int(radius * rng.uniform(0.03, 0.35 if is_hole else 0.15)), 1)
            value = 0.0 if is_hole else float(level[y, x] * rng.uniform(0.5, 1.3))
            cv2.circle(cover if is_hole else level, (int(x), int(y)), reach, value, -1)
    level = level[part] * (1 + style.grain[here])
    if style.look == "speckled" and radius > 5 and rng.random() < 0.6:
        spots = texture(rng, max(level.shape), max(radius / 6, 1.5))
        level *= 0.15 + np.clip(spots[: level.shape[0], : level.shape[1]] + 0.4, 0, 1.6)

    canvas, cover_here, inside = image[here], cover[part], inside[part]
    if style.look == "transmission":
        canvas += cover_here * (1.3 - canvas) * (1 - np.exp(-np.maximum(level, 0)))
        inside = inside & ((labels[here] == 0) | (share[part] > 0.25))
    else:
        if style.look == "relief":
            canvas -= 0.7 * np.maximum(canvas, 0) * blurred(cover, 1.5)[part]
        canvas += cover_here * (level - canvas)
    if style.halo:
        canvas += 2.5 * style.halo * (blurred(cover, 2) * (1 - cover))[part]
    labels[here][inside] = labels.max() + 1


def place(
    rng: Generator, side: int, radius: float, layout: str, elongated: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the objects' centres and radii."""
    room = 1.9 if elongated else 1
    if layout == "single":
        centre = side * complex(*rng.uniform(0.42, 0.58, 2))
        return np.array([centre]), np.array([min(side * rng.uniform(0.12, 0.45), 60) / room])
    if layout == "lattice":
        gap = rng.uniform(0.97, 1.1) if rng.random() < 0.6 else rng.uniform(1.1, 2.5)
        radius = max(radius, side / 22 / gap)
        centres = lattice(rng, side, 2 * radius * gap * room)
        return centres, radius * np.exp(rng.normal(0, 0.04 * gap**2, len(centres)))
    count = int(np.clip((side / radius / room) ** 2 * log_uniform(rng, 0.015, 0.35), 2, 70))
    spread = 0.8 if layout == "mixed" else rng.uniform(0.02, 0.35)
    radii = np.clip(radius * np.exp(rng.normal(0, spread, count)), 1.7, side * 0.4)
    if layout == "agglomerated":
        return agglomerated(rng, side, radii, rng.uniform(0.68, 1.03) * room**0.4), radii
    radii = np.sort(radii)[::-1]
    return scattered(rng, side, radii, rng.uniform(0.9, 1.4) * room), radii


def draw_objects(rng: Generator, side: int, in_dish: bool) -> tuple[np.ndarray, np.ndarray]:
    radius = log_uniform(rng, 1.8, 9) if in_dish else np.exp(rng.normal(np.log(11), 0.6))
    radius = float(np.clip(radius, 2, side / 4))
    shape = "disc" if in_dish and rng.random() < 0.7 else pick(rng, SHAPES)
    layout = rng.choice(["scattered", "mixed"]) if in_dish else pick(rng, LAYOUTS)
    shape = "blob" if in_dish and shape in LEAST_RADII else shape
    radius = max(radius, LEAST_RADII.get(shape, 0) * rng.uniform(1, 1.5))
    if shape in ("worm", "rosette") or (shape in ("leaf", "ragged") and rng.random() < 0.6):
        layout = "single" if shape != "worm" and rng.random() < 0.5 else "scattered"
    radius = max(radius, 4.5) if layout == "agglomerated" else radius
    centres, radii = place(rng, side, radius, layout, shape in ("rod", "worm", "leaf"))
    style = draw_style(rng, side, float(np.median(radii)))
    if shape == "leaf" and rng.random() < 0.5:
        style.look, style.holes = "flat", 0.9
    image, labels = np.zeros((side, side), np.float32), np.zeros((side, side), np.int32)
    walls, depth = clutter.dish(rng, side) if in_dish else (0, np.full((side, side), np.inf))
    corners, stretch, varied = rng.choice([3, 4, 4, 5, 6, 6, 8]), rng.random(), rng.random() < 0.15
    upright = rng.random() < (0.4 if shape == "worm" else 0.1)
    for centre, size in zip(centres, radii, strict=True):
        if np.isnan(centre):
            continue
        if depth[tuple(np.clip([int(centre.imag), int(centre.real)], 0, side - 1))] > size + 1:
            kind = rng.choice(["disc", "ellipse", "blob", "polygon"]) if varied else shape
            angle = np.pi / 4 * (kind == "polygon") if upright else 7 * rng.random()
            angle += rng.normal(0, 0.04) * (kind == "worm")
            points = outline(rng, kind, corners, stretch) * np.exp(1j * angle)
            paint(rng, image, labels, centre + size * points, style)
    if rng.random() < 0.55:
        ground = rough(rng, side, log_uniform(rng, 1, 30)) * log_uniform(rng, 0.02, 0.2)
        image += ground * min(radius / 6, 1) * blurred((labels == 0).astype(np.float32), 0.7)
    image += walls * (labels.max() > 4)  # with less in it, a dish is just like an object
    if rng.random() < (0.85 if style.look == "transmission" else 0.25):
        image = -image
    if rng.random() < 0.2:
        away = clutter.distance_from(side, side * rng.uniform(0.2, 0.8, 2)) / side
        lamp = np.exp(-(away**2) * rng.uniform(1, 5))
        image = (image - image.min() + rng.uniform(0, 2)) * lamp
    elif rng.random() < 0.5:
        image += texture(rng, side, side * rng.uniform(0.4, 1.5)) * rng.uniform(0, 0.35)
    image = blurred(image, log_uniform(rng, 0.3, max(min(radius / 5, 2.5), 0.6)))
    if rng.random() < 0.12:
        clutter.add_scratches(rng, image, rng.choice([-1, 1]))
    if rng.random() < 0.92:
        image = clutter.add_noise(rng, image, log_uniform(rng, 0.01, min(radius / 25, 0.45)))
    return image, labels


def draw_tissue(rng: Generator, side: int) -> tuple[np.ndarray, np.ndarray]:
    """Dark nuclei in fibrous stained tissue, which has white gaps."""
    radius = log_uniform(rng, 4, 14)
    count = int(np.clip((side / radius) ** 2 * log_uniform(rng, 0.03, 0.3), 2, 130))
    radii = radius * np.exp(rng.normal(0, 0.25, count))
    image = rough(rng, side, radius * rng.uniform(0.3, 1.2)) * rng.uniform(0.08, 0.22)
    gaps = texture(rng, side, radius * rng.uniform(0.7, 3), log_uniform(rng, 1, 4))
    image -= np.clip((gaps - rng.uniform(0.4, 1.6)) * 4, 0, 1) * rng.uniform(0.3, 1.1)
    labels = np.zeros((side, side), np.int32)
    style = draw_style(rng, side, radius)
    style.look, style.holes, style.halo = rng.choice(["flat", "relief"]), 0, min(style.halo, 0)
    style.light, style.rim, style.spread = 0j, rng.uniform(0, 0.7), rng.uniform(0.1, 0.45)
    style.grain = texture(rng, side, max(radius / 4, 1.3)) * rng.uniform(0.05, 0.3)
    image *= rng.uniform(0.3, 1.1)
    direction, disorder = 7 * rng.random(), log_uniform(rng, 0.2, 3)
    for centre, size in zip(scattered(rng, side, radii, rng.uniform(0.7, 1)), radii, strict=True):
        if np.isfinite(centre):
            points = outline(rng, "blob", 0, 0.1)
            ratio = rng.uniform(1, 1.7)
            points = points.real * ratio + 1j * points.imag / ratio
            turn = np.exp(1j * rng.normal(direction, disorder))
            paint(rng, image, labels, centre + size * points * turn, style)
    return clutter.add_noise(rng, blurred(-image, rng.uniform(0.5, 1.2)), 0.04), labels


def draw_clean(rng: Generator, side: int) -> tuple[np.ndarray, np.ndarray]:
    """Flat shapes on a flat ground, as in a photograph on a light box or a drawn phantom."""
    shape = rng.choice(
        ["disc", "disc", "disc", "worm", "worm", "rosette", "leaf", "lobed", *SHAPES]
    )
    reach = {"worm": 5, "rod": 3, "leaf": 1.8, "rosette": 1.5, "star": 1.6}.get(shape, 1.3)
    largest = max(side * log_uniform(rng, 0.03, 0.46) / reach, LEAST_RADII.get(shape, 3))
    if shape in ("leaf", "rosette") and rng.random() < 0.6:
        largest = side * rng.uniform(0.3, 0.45) / reach
    least = largest * log_uniform(rng, 0.5 if shape in LEAST_RADII else 0.04, 1)
    count = int(np.clip((side / largest / reach) ** 2 * rng.uniform(0.05, 0.5), 1, 30))
    radii = np.geomspace(largest, max(least, 1.3), count)
    margin = min(largest * reach, side * 0.48)
    centres = margin * (1 + 1j) + scattered(rng, int(side - 2 * margin), radii + 1, reach)
    if shape in ("disc", "ellipse") and rng.random() < 0.25:
        radii = np.maximum(radii, largest / 2)
        centres = agglomerated(rng, side, radii, rng.uniform(0.85, 1))
    style = draw_style(rng, side, 10)
    style.look, style.halo, style.specks = "flat", 0, 0
    style.spread *= rng.random() < 0.3
    style.holes = 0.8 * (rng.random() < (0.7 if shape == "leaf" else 0.1))
    image, labels = np.zeros((side, side), np.float32), np.zeros((side, side), np.int32)
    level_lying = rng.random() < 0.3
    in_dish = count > 7 and reach < 1.5 and rng.random() < 0.3
    walls, depth = clutter.dish(rng, side) if in_dish else (0, np.full((side, side), np.inf))
    for centre, size in zip(centres, radii, strict=True):
        at = np.clip(np.nan_to_num([centre.imag, centre.real]), 0, side - 1).astype(int)
        if np.isfinite(centre) and depth[tuple(at)] > size + 2:
            points = outline(rng, shape, rng.integers(3, 9), rng.random())
            angle = rng.normal(0, 0.05) if level_lying else 7 * rng.random()
            paint(rng, image, labels, centre + size * points * np.exp(1j * angle), style)
    image = blurred(image + walls * (labels.max() > 4), log_uniform(rng, 0.2, 1.6))
    if rng.random() < 0.1:
        clutter.add_scratches(rng, image, 1)
    image = 1 - image if rng.random() < 0.4 else image
    if rng.random() < 0.2:
        clutter.add_lettering(rng, image, labels)
    return clutter.add_noise(rng, image, log_uniform(rng, 0.002, 0.1)), labels


def draw_blocks(rng: Generator, side: int) -> tuple[np.ndarray, np.ndarray]:
    """Crisp upright rectangles, which only the lack of lettering tells from bars and boxes."""
    image, labels = np.zeros((side, side), np.float32), np.zeros((side, side), np.int32)
    count = rng.choice([1, 1, 2, 4, 9, 20])
    largest, spread = side * log_uniform(rng, 0.1, 0.9) / count**0.4, rng.choice([0, 0, 0.4])
    for _ in range(3 * count):
        long = max(int(largest * rng.uniform(0.5, 1)), 4)
        height, width = rng.permutation([long, max(int(long * log_uniform(rng, 0.17, 1)), 4)])
        y, x = (rng.integers(2, side - length - 1) for length in (height, width))
        is_free = not labels[y - 2 : y + height + 2, x - 2 : x + width + 2].any()
        if is_free and labels.max() < count:
            block = np.s_[y : y + height, x : x + width]
            image[block], labels[block] = np.exp(rng.normal(0, spread)), labels.max() + 1
    if rng.random() < 0.4:
        image = blurred(image, rng.uniform(0.4, 1.5))
    if rng.random() < 0.25:
        image += rough(rng, side, log_uniform(rng, 1, side)) * rng.uniform(0, 0.15)
    if rng.random() < 0.7:
        image = clutter.add_noise(rng, image, log_uniform(rng, 0.005, 0.25))
    return (1 - image if rng.random() < 0.4 else image), labels


def draw_empty(rng: Generator, side: int) -> tuple[np.ndarray, np.ndarray]:
    image = clutter.add_noise(rng, np.zeros((side, side), np.float32), 1)
    if rng.random() < 0.45:
        image += rough(rng, side, log_uniform(rng, 1, 30)) * log_uniform(rng, 0.2, 4)
    if rng.random() < 0.4:
        image += texture(rng, side, side * rng.uniform(0.5, 1.5)) * log_uniform(rng, 0.5, 20)
    if rng.random() < 0.2:
        away = clutter.distance_from(side, side * rng.uniform(0.3, 0.7, 2)) / side
        image += np.exp(-(away**2) * rng.uniform(1, 6)) * log_uniform(rng, 3, 60)
    if rng.random() < 0.15:
        clutter.add_scratches(rng, image, rng.choice([-4, 4]))
    return image, np.zeros((side, side), np.int32)


def draw_scene(rng: Generator, side: int, kind: str = "") -> tuple[np.ndarray, np.ndarray]:
    """Return a square image, at any grey levels, and its labels."""
    kind = kind or pick(rng, SCENES)
    if kind == "tissue":
        return draw_tissue(rng, side)
    if kind == "clean":
        return draw_clean(rng, side)
    if kind == "blocks":
        return draw_blocks(rng, side)
    if kind == "empty":
        return draw_empty(rng, side)
    return draw_objects(rng, side, in_dish=kind == "dish" and side > 64)
