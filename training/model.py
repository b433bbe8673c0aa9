"""A small U-Net, and its loss."""

import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTHS = (16, 32, 64, 96)  # at a half, a quarter, an eighth and a sixteenth of the resolution
MAPS = 4  # inside, core and contact as logits, and the logarithm of the inscribed radius


def convolution(before: int, after: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(before, after, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(after))


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = convolution(width, width), convolution(width, width)
        nn.init.constant_(self.second[1].weight, 0.3)

    def forward(self, features: Tensor) -> Tensor:
        return (features + self.second(self.first(features).relu_())).relu_()


def local_mean(image: Tensor) -> Tensor:
    coarse = functional.avg_pool2d(image, 16)
    coarse = functional.avg_pool2d(coarse, 3, 1, 1, count_include_pad=False)
    return functional.interpolate(coarse, scale_factor=16.0, mode="bilinear")


class Finder(nn.Module):
    """Takes images whose levels run from 0 to 1 and whose sides are multiples of 16."""

    def __init__(self) -> None:
        super().__init__()
        steps = list(itertools.pairwise(WIDTHS))
        self.stem = convolution(2, WIDTHS[0], 4, 2)
        self.down = nn.ModuleList(
            nn.Sequential(
                convolution(fine, coarse, 3, 2),
                nn.ReLU(inplace=True),
                *(Residual(coarse) for _ in range(blocks)),
            )
            for (fine, coarse), blocks in zip(steps, (1, 2, 3), strict=True)
        )
        self.narrow = nn.ModuleList(convolution(coarse, fine, 1) for fine, coarse in steps)
        finest = nn.Sequential(convolution(WIDTHS[0], WIDTHS[0]), nn.ReLU(inplace=True))
        self.up = nn.ModuleList([finest, Residual(WIDTHS[1]), Residual(WIDTHS[2])])
        self.head = nn.Conv2d(WIDTHS[0], 4 * MAPS, 3, padding=1)

    def forward(self, image: Tensor) -> Tensor:
        return functional.pixel_shuffle(self.blocks(image), 2)

    def blocks(self, image: Tensor) -> Tensor:
        # The second input shows faint objects beside bright lettering or under uneven light.
        detail = image - local_mean(image)
        contrast = detail / (local_mean(detail.abs()) + 0.015)
        both = torch.cat([2 * image - 1, 0.5 * contrast.clamp(-6, 6)], dim=1)
        skips = [self.stem(both.contiguous(memory_format=torch.channels_last)).relu_()]
        for stage in self.down:
            skips.append(stage(skips[-1]))
        features = skips.pop()
        for narrow, stage in zip(self.narrow[::-1], self.up[::-1], strict=True):
            features = functional.interpolate(narrow(features), scale_factor=2.0)
            features = stage(features + skips.pop())
        return self.head(features)


def losses(predicted: Tensor, wanted: Tensor) -> Tensor:
    """Return each map's loss. A small object's pixels count for more than a large one's."""
    inside, core, contact, size = wanted.unbind(1)
    guesses = predicted.float().contiguous().unbind(1)
    weight = 1 + inside * (torch.exp2(0.7 * (3.3 - size)).clamp(0.35, 3) - 1)
    entropy = functional.binary_cross_entropy_with_logits
    size_error = functional.smooth_l1_loss(guesses[3] + 3, size, reduction="none", beta=0.3)
    return torch.stack([
        entropy(guesses[0], inside, weight),
        2 * entropy(guesses[1], core, weight),
        1.5 * entropy(guesses[2], contact, 1 + contact),
        0.25 * (size_error * inside * weight).mean(),
    ])  # fmt: skip
