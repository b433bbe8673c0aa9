"""Write a checkpoint as the ONNX file that the package ships.

python -m training.export CHECKPOINT
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch

from training.model import Finder
from ucanny_hpc.finding.maps import STEPS_PER_OCTAVE, WEIGHTS


class InBytes(torch.nn.Module):
    """The network with its maps from 0 to 255, and the corners of each 2 x 2 block apart."""

    def __init__(self, finder: Finder) -> None:
        super().__init__()
        self.finder = finder

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        blocks = self.finder.blocks(image)
        chances, size = 255 * blocks[:, :12].sigmoid(), STEPS_PER_OCTAVE * (blocks[:, 12:] + 3)
        return (torch.cat([chances, size], dim=1) + 0.5).clamp(0, 255).to(torch.uint8)


def halve(model: onnx.ModelProto) -> None:
    """Store the kernels in 16 bits. They are widened again as the file is loaded."""
    for tensor in model.graph.initializer:
        values, name = onnx.numpy_helper.to_array(tensor), tensor.name
        if values.ndim == 4:
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            widen = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, widen)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkpoint", type=Path)
    finder = Finder()
    finder.load_state_dict(torch.load(parser.parse_args().checkpoint)["model"])
    path = WEIGHTS / "finder.onnx"
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(
            InBytes(finder).eval(),
            (torch.rand(1, 1, 64, 64),),
            path,
            input_names=["image"],
            output_names=["maps"],
            dynamic_axes={"image": {2: "y", 3: "x"}, "maps": {2: "block_y", 3: "block_x"}},
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load(path)
    halve(model)
    onnx.save(model, path)


if __name__ == "__main__":
    main()
