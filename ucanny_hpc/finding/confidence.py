"""How likely each proposal is to be a real object, and how well it is likely to fit it.

Two small perceptrons weigh the evidence in turn. The second also hears what the first made of the
proposal's rivals and of the rest of the image. training/calibrate.py fits both.
"""

import functools
import json

import numpy as np
from scipy import special

from ucanny_hpc.finding.evidence import company, evidence
from ucanny_hpc.finding.maps import WEIGHTS
from ucanny_hpc.finding.pyramid import Proposals
from ucanny_hpc.finding.two_levels import credit_owners, credit_rectangles

Perceptron = dict[str, np.ndarray]


def rate(
    proposals: Proposals, perceptrons: list[Perceptron] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the confidence and the expected overlap of every proposal, scale after scale."""
    if not proposals.count:
        return np.empty(0), np.empty(0)
    first, second = perceptrons or _perceptrons()
    features = evidence(proposals)
    features = np.c_[features, company(proposals, apply(first, features)[0])]
    ratings = np.array(apply(second, features))
    credit_owners(proposals, ratings)
    credit_rectangles(proposals, ratings)
    return ratings[0], ratings[1]


@functools.cache
def _perceptrons() -> list[Perceptron]:
    stored = json.loads((WEIGHTS / "confidence.json").read_text())
    return [{name: np.array(values) for name, values in layers.items()} for layers in stored]


def apply(layers: Perceptron, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    hidden = np.tanh(features @ layers["hidden"] + layers["hidden_bias"])
    confidence, overlap = special.expit(hidden @ layers["output"] + layers["output_bias"]).T
    return confidence, overlap
