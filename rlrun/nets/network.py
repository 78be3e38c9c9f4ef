"""A network at work: layers with room for a fixed number of rows. Several can share one set of parameters."""

from rlrun.jit import Array, compiled, fill, zeros
from rlrun.nets.dense import PairedDense
from rlrun.nets.layers import Tensor
from rlrun.nets.mlp import Mlp
from rlrun.nets.parameters import Parameters, count_stored
from rlrun.nets.passes import Layers, Passes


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

    def __init__(self, shape: Mlp, parameters: Parameters, inputs: Array) -> None:
        self.input_gradient = zeros(inputs.shape)
        layers, outputs = shape.build(parameters, Tensor(inputs, self.input_gradient, shape.inputs))
        paired = any(isinstance(layer, PairedDense) for layer in layers)
        super().__init__(parameters.team, [Layers(tuple(layers), count_stored(shape.blocks), paired)], len(inputs))
        self.parameters, self.inputs = parameters, inputs
        self.outputs, self.output_gradient = outputs.values, outputs.gradient
        self.flat_output_gradient = outputs.gradient.reshape(-1)

    def clear_output_gradient(self) -> None:
        fill(self.flat_output_gradient, 0)


def together(*networks: Network) -> Passes:
    """One that is named twice runs once."""
    distinct = {id(layers): layers for network in networks for layers in network.networks}
    return Passes(networks[0].team, distinct.values(), networks[0].all_rows)
