"""Train the network from scratch on one core, or carry on from its checkpoint.

python -m training.train DATA CHECKPOINT [--steps 60000]
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch

from training.batches import Batches
from training.model import Finder, losses

RATE = 0.004
DECAY = 0.06
MOMENTUM = 0.93
WARM_STEPS = 100
FROZEN_FROM = 0.9  # crops of each size have statistics of their own, but inference has one set


def orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """Muon's Newton-Schulz iteration (Jordan et al., 2024), for a wide matrix."""
    matrix = (matrix / (matrix.norm() + 1e-12)).bfloat16()
    for _ in range(4):
        gram = matrix @ matrix.T
        factor = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, factor, matrix, beta=3.4445)
    return matrix


@torch.no_grad()
def muon_step(kernels: list[torch.Tensor], momenta: list[torch.Tensor], rate: float) -> None:
    for kernel, momentum in zip(kernels, momenta, strict=True):
        momentum.lerp_(kernel.grad, 1 - MOMENTUM)
        ahead = kernel.grad.lerp_(momentum, MOMENTUM).permute(0, 2, 3, 1)
        step = orthogonalised(ahead.flatten(1))
        kernel.mul_(1 - rate * DECAY)
        size = 0.2 * step.shape[1] ** 0.5  # as long a step as AdamW's
        kernel.permute(0, 2, 3, 1).add_(step.view(ahead.shape), alpha=-rate * size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--steps", type=int, default=60_000, help="in all")
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    cv2.setNumThreads(1)

    model = Finder().to(memory_format=torch.channels_last)
    inner = {
        name: weight.ndim == 4 and not name.startswith(("stem", "head"))
        for name, weight in model.named_parameters()
    }
    kernels = [weight for name, weight in model.named_parameters() if inner[name]]
    others = [weight for name, weight in model.named_parameters() if not inner[name]]
    momenta = [torch.zeros_like(kernel) for kernel in kernels]
    adam = torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0.01, fused=True)
    start = 0
    if options.checkpoint.exists():
        saved = torch.load(options.checkpoint)
        model.load_state_dict(saved["model"])
        adam.load_state_dict(saved["adam"])
        start = saved["step"]

    batches, recent = Batches(options.data, np.random.default_rng(start)), []
    for step in range(start + 1, options.steps + 1):
        progress = step / options.steps
        rate = RATE * min((step - start) / WARM_STEPS, 1) * min((1 - progress) / 0.8, 1)
        batch = torch.from_numpy(next(batches))
        model.train(progress < FROZEN_FROM)
        for layer in model.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.momentum = 0.01
        with torch.autocast("cpu", torch.bfloat16):
            predicted = model(batch[:, :1])
        parts = losses(predicted, batch[:, 1:])
        model.zero_grad()
        parts.sum().backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 2, foreach=True)
        adam.param_groups[0]["lr"] = rate
        adam.step()
        muon_step(kernels, momenta, rate)
        recent.append(parts.detach().numpy())
        if step % 250 == 0 or progress == 1:
            state = {"model": model.state_dict(), "adam": adam.state_dict()}
            partial = options.checkpoint.with_suffix(".partial")
            torch.save({**state, "step": step}, partial)
            partial.replace(options.checkpoint)
            print(step, np.mean(recent, axis=0).round(4), flush=True)
            recent = []


if __name__ == "__main__":
    main()
