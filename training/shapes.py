"""Outlines for drawn scenes, and ways to lay them out."""

import numpy as np
from numpy.random import Generator

TURN = np.linspace(0, 2 * np.pi, 48, endpoint=False)
SHAPES = {
    "disc": 0.24, "ellipse": 0.12, "blob": 0.12, "polygon": 0.18, "rod": 0.08, "worm": 0.07,
    "star": 0.02, "lobed": 0.05, "rosette": 0.03, "leaf": 0.04, "ragged": 0.07,
}  # fmt: skip


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def pick(rng: Generator, shares: dict):
    weights = np.array(list(shares.values()))
    return list(shares)[rng.choice(len(shares), p=weights / weights.sum())]


def outline(rng: Generator, shape: str, corners: int, stretch: float) -> np.ndarray:
    """Return a polygon about the origin, as complex numbers, with a radius of about 1."""
    circle = np.exp(1j * TURN)
    if shape == "disc":
        return circle
    if shape == "ellipse":
        ratio = np.sqrt(rng.uniform(1, 1 + stretch * 1.6))
        return circle.real * ratio + 1j * circle.imag / ratio
    if shape == "blob":
        orders = np.arange(2, 9)[:, None]
        waves = rng.normal(0, 0.1 + 0.25 * stretch, (7, 1)) / orders**1.3
        return circle * np.exp((waves * np.cos(orders * TURN + rng.random((7, 1)) * 7)).sum(0))
    if shape == "lobed":
        return circle * (1 + rng.uniform(0.08, 0.33) * np.cos(rng.integers(2, 7) * TURN))
    if shape == "polygon":
        angles = (np.arange(corners) + rng.normal(0, 0.22 * stretch, corners)) / corners
        points = 1.15 * np.exp(2j * np.pi * angles)
        points = points.real * rng.uniform(1, 1 + 0.6 * stretch) + 1j * points.imag
        cut = rng.uniform(0, 0.25)
        ends = [points + cut * (np.roll(points, step) - points) for step in (1, -1)]
        return np.stack(ends, axis=1).ravel()
    if shape == "rod":
        half = 0.6 + 4 * stretch**2 * rng.uniform(0.7, 1.3)
        return 0.55 * (circle.real * (corners > 4) + 1j * circle.imag + half * np.sign(circle.real))
    if shape == "worm":
        along = np.linspace(-1, 1, 60) * rng.uniform(1.5, 8)
        sway = rng.uniform(0, 0.9) * (rng.random() < 0.6)
        spine = along + 1j * sway * np.sin(along * rng.uniform(0.4, 1.8) + 7 * rng.random())
        tangent = np.gradient(spine)
        side = 1j * tangent / abs(tangent) * rng.uniform(0.1, 0.4)
        cap = np.exp(-1j * np.linspace(0, np.pi, 7))
        ends = spine[-1] + side[-1] * cap, spine[0] - side[0] * cap
        return np.concatenate([spine + side, ends[0], (spine - side)[::-1], ends[1]])
    if shape == "rosette":
        stalk, length, width = rng.uniform([0.04, 0.3, 0.15], [0.09, 0.5, 0.3])
        arc = np.linspace(0.3 - np.pi, np.pi - 0.3, 14)
        blade = 1.5 - length + length * np.cos(arc) + 1j * width * np.sin(arc)
        arm = np.r_[0.22 - 1j * stalk, blade, 0.22 + 1j * stalk]
        turns = np.exp(2j * np.pi * (np.arange(corners) + rng.normal(0, 0.05, corners)) / corners)
        return np.outer(turns, arm).ravel()
    if shape == "ragged":
        body = outline(rng, rng.choice(["blob", "polygon"]), corners, stretch)
        knots = np.linspace(0, len(body), 60, endpoint=False)
        body = np.interp(knots, np.arange(len(body)), body, period=len(body))
        body = body.real * (1 + stretch) + 1j * body.imag / (1 + stretch / 2)
        return body * (1 + np.repeat(rng.normal(0, rng.uniform(0.02, 0.13), 30), 2))
    if shape == "star":
        turn = np.linspace(0, 2 * np.pi, 160, endpoint=False)
        lobes = np.cos((corners + 1) * turn)
        swing = rng.uniform(0, 0.35) * np.sin(2 * (corners + 1) * turn) * 4 / (corners + 1)
        return np.exp(1j * (turn + swing)) * (1 + rng.uniform(0.15, 0.7) * lobes)
    return 1.8 * circle.real + 1j * rng.uniform(0.5, 1) * circle.imag * abs(circle.imag)


def scattered(rng: Generator, side: int, radii: np.ndarray, gap: float) -> np.ndarray:
    """Return centres at least `gap` times the sum of radii apart; NaN where there is no room."""
    centres = np.full(len(radii), np.nan, complex)
    for index, radius in enumerate(radii):
        tries = side * (rng.random(6) + 1j * rng.random(6))
        free = ~(abs(tries[:, None] - centres) < gap * (radii + radius)).any(axis=1)
        if free.any():
            centres[index] = tries[free.argmax()]
    return centres


def agglomerated(rng: Generator, side: int, radii: np.ndarray, gap: float) -> np.ndarray:
    """Return centres that each lie against an earlier one."""
    centres = np.full(len(radii), np.nan, complex)
    centres[0] = side * complex(*rng.uniform(0.25, 0.75, 2))
    for index, radius in enumerate(radii[1:], 1):
        hosts = rng.choice(np.flatnonzero(np.isfinite(centres)), 12)
        tries = centres[hosts] + gap * (radii[hosts] + radius) * np.exp(7j * rng.random(12))
        free = ~(abs(tries[:, None] - centres) < 0.93 * gap * (radii + radius)).any(axis=1)
        if free.any():
            centres[index] = tries[free.argmax()]
    return centres


def lattice(rng: Generator, side: int, pitch: float) -> np.ndarray:
    steps = np.arange(-int(side / pitch) - 1, int(side / pitch) + 2)
    across = 1j if rng.random() < 0.4 else np.exp(1j * np.pi / 3)
    points = (steps[:, None] + across * steps).ravel() + complex(*rng.random(2))
    points += rng.uniform(0, 0.05) * (rng.normal(size=(len(points), 2)) @ [1, 1j])
    points = points * pitch * np.exp(7j * rng.random())
    seen = np.maximum(abs(points.real), abs(points.imag)) < (side + pitch) / 2
    kept = seen & (rng.random(len(points)) < rng.uniform(0.8, 1.3))
    return rng.permutation(points[kept]) + side * (0.5 + 0.5j)
