"""Fit the perceptrons that give each proposal its confidence, for the network in the package.

    python -m training.calibrate DATA

They learn from drawn scenes and from the training and validation images, some altered. The
network is too sure of images that it has seen, so the validation images alone then set the level
and slope of the confidence, each half of them rated by a fit that left that half out.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from scipy import optimize, special

from training import clutter
from training.scenes import draw_clean, draw_scene
from training.scoring import f1_score, judge
from training.shapes import log_uniform, scattered
from training.splits import KINDS, image_paths, read_pair
from ucanny_hpc.finding.confidence import Perceptron, apply, rate
from ucanny_hpc.finding.evidence import company, evidence
from ucanny_hpc.finding.levels import normalised
from ucanny_hpc.finding.maps import WEIGHTS
from ucanny_hpc.finding.network import choose
from ucanny_hpc.finding.overlaps import best_overlaps, resampled
from ucanny_hpc.finding.pyramid import Proposals, Scale, propose

HIDDEN = 48
JITTER = 0.25  # in SD of each feature, so that the fit does not know single images
DRAWN_SCENES, CLEAN_SCENES = 250, 400
VALIDATION_COPIES = 3
SHARES = {"validation": 2, "copy": 1.5, "train": 1.2, "drawn": 0.6, "clean": 0.8}  # of an image
Pair = tuple[np.ndarray, np.ndarray]


def altered(rng: np.random.Generator, image: np.ndarray, labels: np.ndarray) -> Pair:
    """Return a copy that is new to the network: turned, rescaled and noisier."""
    zoom = log_uniform(rng, 0.6, 1.2) * min(420 / min(image.shape), 1)
    image = normalised(cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA))
    image = clutter.add_noise(rng, image, log_uniform(rng, 0.003, 0.06))
    image, labels = (1 - image if rng.random() < 0.15 else image), resampled(labels, image.shape)
    turns = rng.integers(4)
    return np.rot90(image, turns), np.rot90(labels, turns)


def drawn(rng: np.random.Generator) -> Pair:
    """Return a scene, often enlarged so that its texture could pass for objects."""
    image, labels = draw_scene(rng, int(rng.choice([96, 128, 192, 256])))
    zoom = log_uniform(rng, 1, 400 / len(image)) if rng.random() < 0.4 else 1
    image = normalised(cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC))
    labels = resampled(labels, image.shape)
    if rng.random() < 0.3:
        clutter.add_lettering(rng, image, labels)
    return clutter.add_noise(rng, image, log_uniform(rng, 0.002, 0.04)), labels


def pierced(rng: np.random.Generator, image: np.ndarray, labels: np.ndarray) -> Pair:
    """Let the ground show through the objects, in holes as plain as objects themselves."""
    depth = cv2.distanceTransform((labels > 0).view(np.uint8), cv2.DIST_L2, 5)
    holes, deep = np.zeros_like(image), np.argwhere(depth > max(0.5 * depth.max(), 6))
    for y, x in rng.choice(deep, rng.integers(2, 12)) if len(deep) else []:
        radius = int(depth[y, x] * rng.uniform(0.08, 0.4)) + 1
        cv2.circle(holes, (int(x), int(y)), radius, 1.0, -1)
    ground = rng.choice(image[labels == 0], image.shape)
    return image + clutter.blurred(holes, 0.8) * (ground - image), labels


def two_sizes(rng: np.random.Generator, in_dish: bool) -> Pair:
    """Plain small objects are no specks, beside one or two giants or in a dish."""
    side, small = int(rng.choice([320, 448, 640])), log_uniform(rng, 3, 16)
    giants = side * rng.uniform(0.1, 0.3, 0 if in_dish else rng.integers(1, 3))
    fewest, spread = (16, 0.6) if in_dish else (4, 0.3)
    radii = np.r_[giants, small * np.exp(rng.normal(0, spread, int(log_uniform(rng, fewest, 80))))]
    labels = np.zeros((side, side), np.int32)
    walls, depth = clutter.dish(rng, side) if in_dish else (0, np.full((side, side), np.inf))
    places = zip(scattered(rng, side, radii, 1.2), radii, strict=True)
    for label, (centre, radius) in enumerate(places, 1):
        if np.isfinite(centre) and depth[int(centre.imag), int(centre.real)] > radius + 3:
            cv2.circle(labels, (int(centre.real), int(centre.imag)), round(radius), label, -1)
    grain = 1 + rng.uniform(0, 0.12) * rng.integers(2) * clutter.texture(rng, side, 4)
    image = (rng.choice([-1, 1]) * ((labels > 0) * grain + walls)).astype(np.float32)
    image = clutter.blurred(image, rng.uniform(0.5, 1.5))
    return clutter.add_noise(rng, image, log_uniform(rng, 0.01, 0.1)), labels


def fibres(rng: np.random.Generator) -> Pair:
    """Mottled bodies that are longer than the network can see, and which it may cut anywhere."""
    side = int(rng.choice([256, 320, 448]))
    labels, along = np.zeros((side, side), np.int32), np.linspace(-0.5, 0.5, 60)
    heading, scatter = 7 * rng.random(), log_uniform(rng, 0.01, 2)
    for _ in range(rng.integers(2, 14)):
        spine = along + 1j * rng.choice([0, 0, 0.06]) * np.sin(along * rng.uniform(3, 16))
        spine *= side * rng.uniform(0.15, 0.85) * np.exp(1j * rng.normal(heading, scatter))
        spine += side * complex(*rng.uniform(0.15, 0.85, 2))
        line, width = np.int32([np.c_[spine.real, spine.imag]]), int(rng.integers(5, 22))
        room = cv2.polylines(np.zeros_like(labels), line, False, 1, width + 8)
        if not (room * labels).any():
            cv2.polylines(labels, line, False, int(labels.max()) + 1, width)
    grain = 1 + rng.uniform(0, 0.15) * clutter.texture(rng, side, rng.uniform(2, 8))
    image = (rng.choice([-1, 1]) * (labels > 0) * grain).astype(np.float32)
    image = clutter.blurred(image, rng.uniform(0.5, 1.5))
    return clutter.add_noise(rng, image, log_uniform(rng, 0.01, 0.1)), labels


def pairs(data: Path) -> Iterator[tuple[str, int, Pair]]:
    rng = np.random.default_rng(2**32)  # training's seeds are its step counts
    for kind in KINDS:
        for index, path in enumerate(image_paths(data, kind, "validation")):
            yield "validation", index % 2, read_pair(path)
            for _ in range(VALIDATION_COPIES):
                yield "copy", index % 2, altered(rng, *read_pair(path))
        for path in image_paths(data, kind, "train"):
            image, labels = read_pair(path)
            yield "train", -1, (image, labels)
            if kind == "particles" or np.median(image) > 100:
                yield "train", -1, altered(rng, image, labels)
    for _ in range(DRAWN_SCENES):
        yield "drawn", -1, drawn(rng)
    for _ in range(CLEAN_SCENES):
        yield "clean", -1, draw_clean(rng, int(rng.choice([128, 192, 256, 320])))
    for _ in range(CLEAN_SCENES // 8):
        image, labels = draw_scene(rng, int(rng.choice([192, 256, 320])), "empty")
        image = rng.random() + log_uniform(rng, 0.03, 1) * (normalised(image) - 0.5)
        clutter.add_lettering(rng, image, labels)
        yield "clean", -1, (image, labels)
        yield "clean", -1, pierced(rng, *draw_clean(rng, int(rng.choice([192, 256, 320]))))
        yield "clean", -1, pierced(rng, *draw_clean(rng, int(rng.choice([192, 256, 320]))))
        for side in rng.choice([32, 48, 64], 1).tolist() + rng.choice([96, 160, 256], 2).tolist():
            yield "clean", -1, draw_scene(rng, side, "blocks")
        yield "clean", -1, fibres(rng)
        yield "clean", -1, fibres(rng)
        for in_dish in False, True, True:
            yield "clean", -1, two_sizes(rng, in_dish)
        image, labels = draw_clean(rng, int(rng.choice([192, 256])))
        for _ in range(2):
            clutter.add_scratches(rng, image, rng.choice([-1, 1, 1]))
        yield "clean", -1, (image, labels)


class Example(NamedTuple):
    origin: str
    half: int  # of the validation images, or -1
    truth: np.ndarray
    proposals: Proposals
    features: np.ndarray
    overlaps: np.ndarray

    @property
    def weights(self) -> np.ndarray:
        """A crowded image counts for only a little more, and specks do not drown large objects."""
        sizes = np.sqrt(np.concatenate([scale.diameters for scale in self.proposals.scales]))
        return SHARES[self.origin] * (len(sizes) + 20) ** -0.75 * sizes / sizes.mean()


def examples(data: Path) -> Iterator[Example]:
    for origin, half, (image, truth) in pairs(data):
        if (proposals := propose(image)).count:
            overlaps = true_overlaps(proposals.scales, truth)
            yield Example(origin, half, truth, proposals, evidence(proposals), overlaps)


def true_overlaps(scales: list[Scale], truth: np.ndarray) -> np.ndarray:
    shapes = [np.maximum(scale.labels.shape, truth.shape) for scale in scales]
    return np.concatenate([
        best_overlaps(resampled(scale.labels, shape), resampled(truth, shape))[0]
        for scale, shape in zip(scales, shapes, strict=True)
    ])  # fmt: skip


def fit_both(cases: list[Example]) -> list[Perceptron]:
    first = fit(cases, [case.features for case in cases])
    wider = [np.c_[c.features, company(c.proposals, apply(first, c.features)[0])] for c in cases]
    return [first, fit(cases, wider)]


def fit(cases: list[Example], features: list[np.ndarray]) -> Perceptron:
    weights = np.concatenate([case.weights for case in cases])
    inputs, overlap = np.concatenate(features), np.concatenate([case.overlaps for case in cases])
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0) + 1e-6
    inputs = torch.tensor((inputs - mean) / spread, dtype=torch.float32)
    wanted = torch.tensor(np.c_[overlap > 0.5, overlap * (overlap > 0.5)], dtype=torch.float32)
    torch.manual_seed(0)
    first, second = torch.nn.Linear(len(mean), HIDDEN), torch.nn.Linear(HIDDEN, 2)
    model = torch.nn.Sequential(first, torch.nn.Tanh(), second)
    steps = 6000
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.2)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=steps)
    draws = np.random.default_rng(0).choice(len(weights), (steps, 512), p=weights / weights.sum())
    for batch in torch.tensor(draws):
        optimiser.zero_grad()
        guess = model(inputs[batch] + JITTER * torch.randn(len(batch), len(mean)))
        torch.nn.functional.binary_cross_entropy_with_logits(guess, wanted[batch]).backward()
        optimiser.step()
        schedule.step()
    hidden, bias, output, output_bias = (p.detach().double().numpy() for p in model.parameters())
    return {
        "hidden": hidden.T / spread[:, None],
        "hidden_bias": bias - hidden @ (mean / spread),
        "output": output.T,
        "output_bias": output_bias,
    }


def platt_line(cases: list[Example]) -> tuple[float, float]:
    """Return the slope and level that make the logit of chosen objects' confidence honest."""
    logits, outcomes, weights, scores = [], [], [], []
    fits = [fit_both([case for case in cases if case.half != half]) for half in (0, 1)]
    for case in cases:
        if case.origin == "validation":
            ratings = rate(case.proposals, fits[case.half])
            found = choose(case.proposals, *ratings, least=0.2)
            counted, real, _ = judge(found.labels, case.truth)
            logits.append(special.logit(found.confidence[counted - 1]))
            outcomes.append(real)
            weights.append(np.full(len(real), (len(real) + 5) ** -0.5))
            scores.append(f1_score(choose(case.proposals, *ratings).labels, case.truth))
    logit, real, weight = map(np.concatenate, (logits, outcomes, weights))

    def loss(line: np.ndarray) -> float:
        return weight @ np.logaddexp(0, (1 - 2.0 * real) * (line[0] * logit + line[1]))

    slope, level = optimize.minimize(loss, [1.0, 0.0]).x
    print(f"slope {slope:.2f}, level {level:.2f}, validation F1 {np.mean(scores):.3f}")
    return slope, level


def calibrate(cases: list[Example]) -> None:
    first, second = fit_both(cases)
    slope, level = platt_line(cases)
    second["output"][:, 0] *= slope
    second["output_bias"][0] = slope * second["output_bias"][0] + level
    rounded = [{name: v.round(5).tolist() for name, v in one.items()} for one in (first, second)]
    (WEIGHTS / "confidence.json").write_text(json.dumps(rounded) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    torch.set_num_threads(1)
    calibrate(list(examples(parser.parse_args().data)))


if __name__ == "__main__":
    main()
