"""A network at work: layers with room for a fixed number of rows. Several can share one set of parameters."""

import math
from dataclasses import dataclass

from rlrun.contract.memory import History
from rlrun.jit import Array, compiled, fill, zeros
from rlrun.jit.product import ROW_GRAIN
from rlrun.nets.convolution import PairedConvolution
from rlrun.nets.dense import PairedDense
from rlrun.nets.embedding import EmbeddedDense
from rlrun.nets.layers import Tensor
from rlrun.nets.parameters import Parameters
from rlrun.nets.passes import Layers, Passes
from rlrun.nets.shape import Shape


@dataclass(frozen=True)
class Feed:
    """What a network reads, row by row."""

    obs: Array
    legal: Array | None = None
    history: History | None = None


@compiled
class Network(Passes):
    """Fill `inputs` and call `forward`. To learn, fill `output_gradient` and call `backward`.

    Rows are padded, and the padding must stay zero.
    """

    parameters: Parameters
    inputs: Array
    input_gradient: Array
    outputs: Array
    output_gradient: Array
    flat_output_gradient: Array

    def __init__(self, shape: Shape, parameters: Parameters, feed: Feed) -> None:
        inputs = feed.obs
        self.input_gradient, history = zeros(inputs.shape), feed.history or History(len(inputs), shape.memory_width)
        source = Tensor(inputs, self.input_gradient, shape.inputs, has_gradient=shape.passes_back)
        layers, outputs = shape.build(parameters, source, history, feed.legal)
        copies = any(isinstance(layer, PairedDense | PairedConvolution | EmbeddedDense) for layer in layers)
        members = Layers(tuple(layers), shape.row_work, copies, math.lcm(ROW_GRAIN, history.length))
        super().__init__(parameters.team, [members], len(inputs))
        self.parameters, self.inputs = parameters, inputs
        self.outputs, self.output_gradient = outputs.values, outputs.gradient
        self.flat_output_gradient = outputs.gradient.reshape(-1)

    def clear_output_gradient(self) -> None:
        fill(self.flat_output_gradient, 0)


def together(*networks: Network) -> Passes:
    """One that is named twice runs once."""
    distinct = {id(layers): layers for network in networks for layers in network.networks}
    return Passes(networks[0].team, distinct.values(), networks[0].all_rows)
