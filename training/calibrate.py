"""Fit the perceptron that gives each proposal its confidence, for the network in the package.

    python -m training.calibrate DATA

It learns from drawn scenes and from altered copies of the training and validation images. The
network is too sure of images that it has seen, so the validation images alone then set the level
and slope of the confidence, among the objects that are chosen.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from scipy import optimize, special

from training import clutter
from training.scenes import draw_scene
from training.scoring import best_overlaps, judge
from training.shapes import log_uniform
from training.splits import KINDS, image_paths, read_pair
from ucanny_hpc.finding.confidence import apply, evidence, resampled
from ucanny_hpc.finding.levels import normalised
from ucanny_hpc.finding.maps import WEIGHTS
from ucanny_hpc.finding.network import choose
from ucanny_hpc.finding.pyramid import Scale, propose

HIDDEN = 24
DRAWN_SCENES = 400
VALIDATION_COPIES = 3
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


def examples(data: Path) -> Iterator[tuple[str, Pair]]:
    rng = np.random.default_rng(2**32)  # training's seeds are its step counts
    for kind in KINDS:
        for path in image_paths(data, kind, "validation"):
            yield "validation", read_pair(path)
            for _ in range(VALIDATION_COPIES):
                yield "copy", altered(rng, *read_pair(path))
        for path in image_paths(data, kind, "train")[:: 1 if kind == "particles" else 2]:
            yield "train", altered(rng, *read_pair(path))
    for _ in range(DRAWN_SCENES):
        yield "drawn", drawn(rng)


def true_overlaps(scales: list[Scale], truth: np.ndarray) -> np.ndarray:
    shapes = [np.maximum(scale.labels.shape, truth.shape) for scale in scales]
    return np.concatenate([
        best_overlaps(resampled(scale.labels, shape), resampled(truth, shape))[0]
        for scale, shape in zip(scales, shapes, strict=True)
    ])  # fmt: skip


def fit(features: list[np.ndarray], overlaps: list[np.ndarray]) -> dict[str, np.ndarray]:
    """Each list has one entry for an image. A crowded image counts for only a little more."""
    weights = np.concatenate([np.full(len(one), (len(one) + 20) ** -0.7) for one in overlaps])
    inputs, overlap = np.concatenate(features), np.concatenate(overlaps)
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0) + 1e-6
    inputs = torch.tensor((inputs - mean) / spread, dtype=torch.float32)
    wanted = torch.tensor(np.c_[overlap > 0.5, overlap * (overlap > 0.5)], dtype=torch.float32)
    torch.manual_seed(0)
    first, second = torch.nn.Linear(len(mean), HIDDEN), torch.nn.Linear(HIDDEN, 2)
    model = torch.nn.Sequential(first, torch.nn.Tanh(), second)
    steps = 4000
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.15)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=steps)
    draws = np.random.default_rng(0).choice(len(weights), (steps, 512), p=weights / weights.sum())
    for batch in torch.tensor(draws):
        optimiser.zero_grad()
        guess = model(inputs[batch])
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


def recalibrate(layers: dict[str, np.ndarray], cases: list[tuple[list[Scale], np.ndarray]]) -> None:
    """Platt's scaling of the confidence."""
    logits, outcomes, weights = [], [], []
    for scales, truth in cases:
        found = choose(scales, *apply(layers, evidence(scales)), truth.shape, least=0.2)
        counted, real, _ = judge(found.labels, truth)
        logits.append(special.logit(found.confidence[counted - 1]))
        outcomes.append(real)
        weights.append(np.full(len(real), (len(real) + 5) ** -0.5))
    logit, real, weight = map(np.concatenate, (logits, outcomes, weights))

    def loss(line: np.ndarray) -> float:
        return weight @ np.logaddexp(0, (1 - 2.0 * real) * (line[0] * logit + line[1]))

    slope, level = optimize.minimize(loss, [1.0, 0.0]).x
    print(f"slope {slope:.2f}, level {level:.2f}, from {len(real)} objects")
    layers["output"][:, 0] *= slope
    layers["output_bias"][0] = slope * layers["output_bias"][0] + level


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    torch.set_num_threads(1)
    features, overlaps, validation = [], [], []
    for origin, (image, truth) in examples(parser.parse_args().data):
        scales = propose(image)
        if any(len(scale.boxes) for scale in scales):
            features.append(evidence(scales))
            overlaps.append(true_overlaps(scales, truth))
            validation += [(scales, truth)] * (origin == "validation")
    layers = fit(features, overlaps)
    recalibrate(layers, validation)
    rounded = {name: values.round(5).tolist() for name, values in layers.items()}
    (WEIGHTS / "confidence.json").write_text(json.dumps(rounded) + "\n")


if __name__ == "__main__":
    main()
