"""A network at work: layers with room for a fixed number of rows. Several can share one set of parameters."""

from rlrun.jit import Array, compiled, fill, kernel, zeros
from rlrun.nets.layers import Layer, Tensor
from rlrun.nets.mlp import Mlp
from rlrun.nets.parameters import Parameters

ROW_BLOCK = 72
"""Rows that go through all the layers together, so that they stay in the nearest cache."""


@compiled
class Network:
    """Fill `inputs` and call `forward`. To learn, fill `output_gradient` and call `backward`.

    Rows are padded, and the padding must stay zero.
    """

    parameters: Parameters
    layers: tuple[Layer, ...]
    inputs: Array
    input_gradient: Array
    outputs: Array
    output_gradient: Array
    flat_output_gradient: Array

    def __init__(self, shape: Mlp, parameters: Parameters, inputs: Array) -> None:
        self.input_gradient = zeros(inputs.shape)
        layers, outputs = shape.build(parameters, Tensor(inputs, self.input_gradient, shape.inputs))
        self.parameters, self.layers, self.inputs = parameters, tuple(layers), inputs
        self.outputs, self.output_gradient = outputs.values, outputs.gradient
        self.flat_output_gradient = outputs.gradient.reshape(-1)

    @kernel
    def forward(self, rows: int) -> None:
        """Compute the first rows of `outputs`."""
        for first in range(0, rows, ROW_BLOCK):
            for index in range(len(self.layers)):
                self.layers[index].forward(first, min(first + ROW_BLOCK, rows))

    def clear_output_gradient(self) -> None:
        fill(self.flat_output_gradient, 0)

    @kernel
    def backward(self) -> None:
        """Set the parameters' gradient from all rows of `output_gradient`, which it may overwrite."""
        self.backward_to_inputs()
        for index in range(len(self.layers)):
            self.layers[index].gather()

    @kernel
    def backward_to_inputs(self) -> None:
        """The first half of `backward`. It fills `input_gradient` if the shape `passes_back`."""
        for index in range(len(self.layers) - 1, -1, -1):
            self.layers[index].prepare()
            self.layers[index].backward(0, len(self.inputs))
