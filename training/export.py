"""Write a checkpoint as the ONNX file that the package ships.

python -m training.export DATA CHECKPOINT
"""

import argparse
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime import quantization

from training.batches import Batches
from training.model import Finder
from ucanny_hpc.finding.maps import STEPS_PER_OCTAVE, WEIGHTS

CALIBRATION_BATCHES = 30


class InBytes(torch.nn.Module):
    """The network with its maps from 0 to 255, and the corners of each 2 x 2 block apart."""

    def __init__(self, finder: Finder) -> None:
        super().__init__()
        self.finder = finder

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        blocks = self.finder.blocks(image)
        chances, size = 255 * blocks[:, :12].sigmoid(), STEPS_PER_OCTAVE * (blocks[:, 12:] + 3)
        return (torch.cat([chances, size], dim=1) + 0.5).clamp(0, 255).to(torch.uint8)


class Crops(quantization.CalibrationDataReader):
    """Training crops, which show the range of each layer's values."""

    def __init__(self, data: Path) -> None:
        batches = Batches(data, np.random.default_rng(0))
        self.crops = (
            {"image": crop[np.newaxis, :1]}
            for _ in range(CALIBRATION_BATCHES)
            for crop in next(batches)
        )

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.crops, None)


def quantise(source: Path, target: Path, crops: Crops) -> None:
    """Put all between the first convolution and the last in 8 bits, which is twice as fast."""
    nodes = onnx.load(source).graph.node
    first, *_, last = (index for index, node in enumerate(nodes) if node.op_type == "Conv")
    quantization.quantize_static(
        source,
        target,
        crops,
        per_channel=True,
        reduce_range=True,  # else sums overflow on processors without VNNI
        activation_type=quantization.QuantType.QUInt8,
        nodes_to_quantize=[node.name for node in nodes[first + 2 : last]],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("checkpoint", type=Path)
    options, finder = parser.parse_args(), Finder()
    finder.load_state_dict(torch.load(options.checkpoint)["model"])
    with tempfile.TemporaryDirectory() as folder:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            torch.onnx.export(
                InBytes(finder).eval(),
                (torch.rand(1, 1, 64, 64),),
                path := Path(folder, "float.onnx"),
                input_names=["image"],
                output_names=["maps"],
                dynamic_axes={"image": {2: "y", 3: "x"}, "maps": {2: "block_y", 3: "block_x"}},
                opset_version=17,
                dynamo=False,
            )
        quantise(path, WEIGHTS / "finder.onnx", Crops(options.data))


if __name__ == "__main__":
    main()
