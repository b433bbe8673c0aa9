"""What an image holds besides its objects: texture, dishes, lettering and a camera's faults."""

import functools
import string
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from training.shapes import log_uniform

FONTS = ("DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono", "DejaVuSerif-Bold", "STIXGeneral")


def blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def texture(rng: Generator, side: int, grain: float, stretch: float = 1) -> np.ndarray:
    """Return a random field with an SD of 1, whose features are about `grain` pixels wide."""
    cells = [int(1.5 * side / width) + 4 for width in (max(grain, 1), max(grain, 1) * stretch)]
    coarse = rng.standard_normal(cells, np.float32)
    angle = rng.uniform(0, 7)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    turn /= max(grain, 1) * np.array([[stretch], [1]])
    shift = np.array(cells[::-1]) / 2 - turn @ [side / 2, side / 2]
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return 1.15 * cv2.warpAffine(coarse, np.c_[turn, shift], (side, side), flags=flags)


def rough(rng: Generator, side: int, grain: float) -> np.ndarray:
    """Return a texture of two grains: cloudy, fibrous or ridged."""
    stretch = log_uniform(rng, 1, 6) if rng.random() < 0.3 else 1
    field = texture(rng, side, grain, stretch)
    if rng.random() < 0.25:
        field = (abs(field) - 0.8) * rng.choice([-1.6, 1.6])
    return (0.8 * field + 0.6 * texture(rng, side, grain * rng.uniform(0.3, 3))).astype(np.float32)


def distance_from(side: int, centre: np.ndarray, square: bool = False) -> np.ndarray:
    y, x = (abs(np.arange(side, dtype=np.float32) - np.float32(at)) for at in centre)
    return np.maximum(y[:, None], x) if square else np.hypot(y[:, None], x)


def dish(rng: Generator, side: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the grey levels of a dish or frame, and each pixel's depth inside its rim."""
    radius = side * (rng.uniform(0.4, 0.52) if rng.random() < 0.55 else rng.uniform(0.6, 2))
    offset = max(radius - 0.42 * side, 0) * np.exp(7j * rng.random())
    centre = side / 2 + np.array([offset.real, offset.imag])
    depth = radius - distance_from(side, centre, square=rng.random() < 0.2)
    levels = np.clip(-depth, 0, 1) * rng.choice([-1, -1, 1]) * log_uniform(rng, 0.4, 3)
    inset = 0.0
    for _ in range(rng.choice([0, 1, 1, 2, 3, 4])):
        width = 0.5 + radius * rng.uniform(0.004, 0.028)
        glint = rng.uniform(-0.6, 2) * (1 + rng.uniform(0, 0.5) * texture(rng, side, radius / 2))
        levels = levels + glint * np.clip(width - abs(depth - inset) + 0.5, 0, 1)
        inset += width * rng.uniform(2, 4)
    return levels.astype(np.float32), depth - inset


def add_scratches(rng: Generator, image: np.ndarray, strength: float) -> None:
    """Add scars along the scan, or a crack that runs across the frame."""
    side = len(image)
    if rng.random() < 0.6:
        for row in rng.integers(0, side, rng.integers(1, 6)):
            start = rng.integers(-side // 2, side - 20)
            length = rng.integers(side // 5, side)
            image[row, max(start, 0) : max(start + length, 0)] += strength * rng.uniform(1, 3)
    else:
        crack = abs(texture(rng, side, side, 3) + 0.02 * texture(rng, side, 8))
        image += strength * rng.uniform(0.2, 0.8) * np.clip(1 - crack / 0.04, 0, 1)


@functools.cache
def words() -> list[np.ndarray]:
    """Return pictures of a figure's letters, of lengths and of an instrument's read-outs."""
    rng = np.random.default_rng(0)
    folder = Path(matplotlib.get_data_path()) / "fonts/ttf"
    fonts = [ImageFont.truetype(folder / f"{name}.ttf", 32) for name in FONTS]
    signs = list(string.ascii_letters + string.digits * 4 + string.ascii_uppercase + "  .:=")
    pictures = []
    for index in range(900):
        text = (
            rng.choice(["({})", "{}", "{})"]).format(rng.choice(list("abcdefghABCDEFGH"))),
            f"{rng.choice([1, 2, 5, 10, 20, 50, 100, 200, 500])} {rng.choice(['nm', 'µm', 'mm'])}",
            f"{rng.integers(10)}" + "".join(rng.choice(signs, rng.integers(2, 14))),
        )[index % 3]
        picture = Image.new("L", (480, 48))
        ImageDraw.Draw(picture).text((4, 2), text, 255, fonts[index % 5])
        pictures.append(np.asarray(picture.crop(picture.getbbox()), np.float32) / 255)
    return pictures


def write(image: np.ndarray, word: np.ndarray, y: int, x: int, height: int, ink: float) -> int:
    """Write a word with its top left corner at (y, x), and return its width."""
    width = max(word.shape[1] * height // len(word), 2)
    place = image[y : y + height, x : x + width]
    cover = cv2.resize(word, (width, height), interpolation=cv2.INTER_AREA)
    place += cover[: place.shape[0], : place.shape[1]] * (ink - place)
    return width


def add_lettering(rng: Generator, image: np.ndarray, labels: np.ndarray) -> None:
    """Add words, a scale bar or a data bar to an image whose levels run from 0 to 1."""
    side = len(image)
    light = rng.random() < (0.85 if np.median(image[::4, ::4]) < 0.5 else 0.3)
    extra = rng.uniform(0, 0.3) if rng.random() < 0.8 else rng.uniform(0.3, 1.5)
    ink, paper = (1 + extra, -0.1) if light else (-extra, 1.1)
    height = int(log_uniform(rng, 4, side / 5))
    if rng.random() < 0.3:
        height = min(height, side // 12)
        top = side - rng.integers(1, 3) * (height + 3) - 2
        if rng.random() < 0.7:
            image[top:], labels[top:] = paper, 0
        for y in range(top + 2, side - height, height + 3):
            x = rng.integers(1, 10)
            while x < side - 4:
                x += write(image, words()[rng.integers(900)], y, x, height, ink) + 2 * height
        return
    for _ in range(rng.integers(1, 4)):
        y, x = rng.integers(2, side - 2 * height), rng.integers(2, side - 2 * height)
        has_bar = rng.random() < 0.5
        word = words()[3 * rng.integers(300) + (1 if has_bar else rng.choice([0, 2]))]
        if rng.random() < 0.25:
            right = x + word.shape[1] * height // len(word) + 3
            box = np.s_[y - 2 : y + height * (1 + has_bar) + 2, x - 2 : right]
            image[box], labels[box] = paper, 0
        width = write(image, word, y, x, height, ink)
        if has_bar:
            thickness = max(int(height * rng.uniform(0.1, 0.7)), 1)
            gap = 1 + int(height * rng.uniform(0.1, 0.5))
            top = y + height + gap if rng.random() < 0.6 else max(y - gap - thickness, 0)
            reach = int(width * rng.uniform(-0.15, 0.5))
            image[top : top + thickness, max(x - reach, 0) : x + width + reach] = ink


def add_noise(rng: Generator, image: np.ndarray, sd: float) -> np.ndarray:
    """Add noise that may be correlated, grow with the signal, or run along the rows."""
    noise = rng.standard_normal(image.shape, np.float32)
    if rng.random() < 0.4:
        noise = blurred(noise, rng.uniform(0.5, 1.3))
        noise *= 0.7 / noise.std()
    if rng.random() < 0.3:
        noise *= np.sqrt(0.05 + np.clip((image - image.min()) / (np.ptp(image) + 1e-6), 0, 1))
    if rng.random() < 0.1:
        noise += rng.standard_normal((len(image), 1), np.float32) * 0.6
    return image + sd * noise
