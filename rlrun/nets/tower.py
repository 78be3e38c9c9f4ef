"""The plan of the layers that turn one picture into features."""

from collections.abc import Callable
from typing import Any

from rlrun.contract.images import Image
from rlrun.errors import BadInput
from rlrun.nets.between import Copy, MaxPool, Skip, framed, pooled
from rlrun.nets.convolution import Convolution, PairedConvolution, Windows
from rlrun.nets.layers import Layer, Tensor
from rlrun.nets.parameters import Block, Parameters

Step = Callable[[Parameters, list[Tensor], Tensor], list[Layer]]
"""From the tensors so far and a new one, to the layers that fill that."""
MOST_FLOATS = 2**27
"""In all the layers of one picture."""


class Tower:
    def __init__(self, name: str, image: Image, bfloat16: bool) -> None:
        self.bfloat16 = bfloat16
        self.name, self.source, self.image = name, image, image
        self.steps: list[tuple[Step, int, bool]] = []
        self.outline: list[tuple[Any, ...]] = []  # Each step's kind and arguments, for an export.
        self.blocks: dict[str, Block] = {}
        self.work = self.floats = 0

    def _add(self, step: Step, image: Image, rectified: bool) -> None:
        self.steps.append((step, image.size, rectified))
        self.image, self.floats = image, self.floats + image.size
        if self.floats > MOST_FLOATS:
            raise BadInput(
                f"The convolutions of a picture can give at most {MOST_FLOATS:,} values. "
                "Shrink it with pipeline.resize, or choose a smaller net."
            )

    def convolve(self, channels: int, size: int, stride: int = 1, relu: bool = True, skip: int = 0) -> None:
        """`skip` adds the tensor from that many steps back."""
        name, image = f"{self.name}{len(self.blocks) // 2}", self.image
        if size > min(image.height, image.width):
            raise BadInput(
                f"A picture of {self.source.height} by {self.source.width} is too small for this net. "
                "Use net=board net.padding=true, enlarge it with pipeline.resize, or leave it out of pipeline.pictures."
            )

        windows = Windows(image, size, stride)

        def step(parameters: Parameters, tensors: list[Tensor], outputs: Tensor) -> list[Layer]:
            kind = PairedConvolution if self.bfloat16 and windows.pair_up else Convolution
            layer = kind(parameters, name, tensors[-1], windows, outputs)
            return [layer, Skip(tensors[-skip], outputs)] if skip else [layer]

        self.outline.append(("convolve", name, size, stride, relu, skip))
        self.blocks |= Convolution.blocks(name, size * size * image.depth, channels)
        self._add(step, Image(1, len(windows.corners), windows.corners.shape[1], channels), relu)
        self.work += self.image.size * size * size * image.depth

    def frame(self, border: int, relu: bool = False, adds: bool = False) -> None:
        """Surround the picture with zeros."""
        image = self.image
        self.outline.append(("frame", border, relu))
        self._add(lambda _, ins, out: [Copy.into_frame(ins[-1], image, out, border, adds)], framed(image, border), relu)

    def pool(self) -> None:
        image = self.image
        self.outline.append(("pool",))
        self._add(lambda _, ins, out: [MaxPool(ins[-1], image, out)], pooled(image), False)

    def residual(self) -> None:
        """x + conv(relu(conv(relu(x)))), at the same size."""
        self.frame(1, relu=True, adds=True)
        self.convolve(self.image.channels, 3)
        self.frame(1)
        self.convolve(self.image.channels, 3, relu=False, skip=4)

    def build(self, parameters: Parameters, inputs: Tensor) -> tuple[list[Layer], Tensor]:
        layers: list[Layer] = []
        tensors = [inputs]
        for step, width, rectified in self.steps:
            outputs = Tensor.new(len(inputs.values), width, rectified)
            layers += step(parameters, tensors, outputs)
            tensors.append(outputs)
        return layers, tensors[-1]
