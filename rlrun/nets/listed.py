"""A last layer that computes only the outputs of legal actions."""

import math

from rlrun.contract.legal import action_at, places
from rlrun.jit import Array, add_scaled, compiled, f32, fill, kernel
from rlrun.jit.maths import dot
from rlrun.jit.product import with_padding
from rlrun.jit.team import cut
from rlrun.nets.layers import Plain, Tensor
from rlrun.nets.parameters import Block, Parameters


@compiled
class ListedDense(Plain):
    """Each row has a list of legal actions. Outputs past the actions, such as a value, are always computed.

    The others are left as they were, and their gradient is taken to be zero.
    """

    legal: Array
    actions: int
    x: Array
    dx: Array
    y: Array
    dy: Array
    weight: Array  # A row for each output.
    weight_gradient: Array
    bias: Array
    bias_gradient: Array
    passes_back: bool
    gates: bool

    @staticmethod
    def blocks(name: str, inputs: int, outputs: int) -> dict[str, Block]:
        spread = 1 / math.sqrt(inputs)
        weight = Block(inputs, outputs, spread=spread, by_column=True)
        return {f"{name}.weight": weight, f"{name}.bias": Block(1, outputs, spread=spread)}

    def __init__(self, parameters: Parameters, name: str, inputs: Tensor, outputs: Tensor, legal: Array) -> None:
        self.legal, self.actions = legal, legal.shape[1] - 1
        self.x, self.dx, self.y, self.dy = inputs.values, inputs.gradient, outputs.values, outputs.gradient
        views = parameters.named, parameters.named_gradient
        self.weight, self.weight_gradient = (with_padding(view[f"{name}.weight"].T) for view in views)
        self.bias, self.bias_gradient = (view[f"{name}.bias"][0] for view in views)
        self.passes_back, self.gates = inputs.has_gradient, inputs.rectified

    def _count(self, row: int) -> int:
        return places(self.legal[row], 0) + len(self.bias) - self.actions

    def _output(self, row: int, place: int) -> int:
        past = place - places(self.legal[row], 0)
        return action_at(self.legal[row], place) if past < 0 else self.actions + past

    @kernel
    def forward(self, first: int, end: int) -> None:
        for row in range(first, end):
            for place in range(self._count(row)):
                output = self._output(row, place)
                self.y[row, output] = self.bias[output] + dot(self.weight[output], self.x[row])

    @kernel
    def backward(self, first: int, end: int) -> None:
        for row in range(first, end if self.passes_back else first):
            x, dx = self.x[row], self.dx[row]
            fill(dx, 0)
            for place in range(self._count(row)):
                output = self._output(row, place)
                add_scaled(dx, self.weight[output], self.dy[row, output])
            for i in range(len(x) if self.gates else 0):
                dx[i] = dx[i] if x[i] > 0 else f32(0)

    @kernel
    def gather(self, low: float, high: float) -> None:
        first, end = cut(low, len(self.bias), 1), cut(high, len(self.bias), 1)
        for output in range(first, end):
            fill(self.weight_gradient[output], 0)
            self.bias_gradient[output] = 0
        for row in range(len(self.x)):
            for place in range(self._count(row)):
                output = self._output(row, place)
                if first <= output < end:
                    add_scaled(self.weight_gradient[output], self.x[row], self.dy[row, output])
                    self.bias_gradient[output] += self.dy[row, output]
