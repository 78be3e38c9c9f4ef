"""The layers of a network. Each works on a range of rows, and reads and writes tensors that it is given.

`forward` and `backward` (to the inputs' gradient) treat rows apart. `gather` sums the parameters' gradient over them.
"""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rlrun.jit import Array, compiled, f32, fill, kernel, zeros
from rlrun.jit.maths import dot, tanh, total
from rlrun.jit.product import NARROW, Product, padded_rows
from rlrun.nets.parameters import Block, Parameters

LAYER_NORM_EPSILON = 1e-5


@dataclass(frozen=True)
class Tensor:
    """Rows of activations and the loss's gradient with respect to them, both padded with zeros."""

    values: Array
    gradient: Array
    width: int
    rectified: bool = False
    """The values have been through ReLU. Whoever writes the gradient applies its derivative."""

    @classmethod
    def new(cls, rows: int, width: int, rectified: bool = False) -> "Tensor":
        return cls(padded_rows(rows, width), padded_rows(rows, width), width, rectified)

    @property
    def exact_values(self) -> Array:
        return self.values[:, : self.width]

    @property
    def exact_gradient(self) -> Array:
        return self.gradient[:, : self.width]


class Layer(Protocol):
    def forward(self, first: int, end: int) -> None: ...

    def prepare(self) -> None:
        """Get ready for `backward`, once the outputs' gradient is known."""

    def backward(self, first: int, end: int) -> None: ...

    def gather(self) -> None: ...


@compiled
class Dense:
    """outputs = inputs @ weight + bias, with ReLU if the outputs are `rectified`."""

    to_outputs: Product
    to_inputs: Product
    to_weight: Product
    to_bias: Product
    passes_back: bool

    @staticmethod
    def blocks(name: str, inputs: int, outputs: int, relu: bool) -> dict[str, Block]:
        spread = 1 / math.sqrt(inputs)
        weight = Block(inputs, outputs, spread=spread, by_column=outputs <= NARROW and not relu)
        return {f"{name}.weight": weight, f"{name}.bias": Block(1, outputs, spread=spread)}

    def __init__(
        self,
        parameters: Parameters,
        name: str,
        inputs: Tensor,
        outputs: Tensor,
        *,
        passes_back: bool,
        adds: bool = False,
    ) -> None:
        """`adds` is for inputs that a later layer reads too, and whose gradient that layer has begun."""
        weight, bias = parameters.named[f"{name}.weight"], parameters.named[f"{name}.bias"][0]
        weight_gradient, bias_gradient = (parameters.named_gradient[f"{name}.{part}"] for part in ("weight", "bias"))
        x, dx, dy = inputs.exact_values, inputs.exact_gradient, outputs.exact_gradient
        self.passes_back = passes_back
        self.to_outputs = Product(x, weight, outputs.exact_values, bias, relu=outputs.rectified)
        self.to_inputs = Product(
            dy, weight.T, dx, dx if adds else None, gate=x if inputs.rectified else None, sparse=outputs.rectified
        )
        by_column = parameters.blocks[f"{name}.weight"].by_column
        self.to_weight = Product(dy.T, x, weight_gradient.T) if by_column else Product(x.T, dy, weight_gradient)
        self.to_bias = Product(np.ones((1, len(x)), np.float32), dy, bias_gradient)

    def forward(self, first: int, end: int) -> None:
        self.to_outputs.run(first, end)

    def prepare(self) -> None:
        if self.passes_back:
            self.to_inputs.refresh()

    def backward(self, first: int, end: int) -> None:
        if self.passes_back:
            self.to_inputs.run(first, end)

    def gather(self) -> None:
        self.to_weight.run(0, self.to_weight.rows)
        self.to_bias.run(0, 1)


class Fixed:
    """A layer without parameters."""

    def prepare(self) -> None:
        pass

    def gather(self) -> None:
        pass


@compiled
class Tanh(Fixed):
    """Works in place."""

    values: Array
    gradient: Array
    stride: int

    def __init__(self, tensor: Tensor) -> None:
        self.values, self.gradient = tensor.values.reshape(-1), tensor.gradient.reshape(-1)
        self.stride = tensor.values.shape[1]

    def forward(self, first: int, end: int) -> None:
        values = self.values[first * self.stride : end * self.stride]
        for i in range(len(values)):
            values[i] = tanh(values[i])

    def backward(self, first: int, end: int) -> None:
        values, gradient = self.values[first * self.stride : end * self.stride], self.gradient[first * self.stride :]
        for i in range(len(values)):
            gradient[i] *= f32(1) - values[i] * values[i]


@compiled
class LayerNorm:
    """Layer normalisation (Ba, Kiros and Hinton, 2016) of a dense layer's outputs, with a gain and a bias."""

    x: Array  # Standardised in place.
    dx: Array
    y: Array
    dy: Array
    inverse_deviation: Array
    gain: Array
    bias: Array
    gain_gradient: Array
    bias_gradient: Array
    floor: np.float32

    @staticmethod
    def blocks(name: str, width: int) -> dict[str, Block]:
        return {f"{name}.gain": Block(1, width, centre=1), f"{name}.shift": Block(1, width)}

    def __init__(self, parameters: Parameters, name: str, inputs: Tensor, outputs: Tensor) -> None:
        self.x, self.dx, self.y, self.dy = inputs.values, inputs.gradient, outputs.values, outputs.gradient
        self.gain, self.bias = (parameters.named[f"{name}.{part}"][0] for part in ("gain", "shift"))
        self.gain_gradient, self.bias_gradient = (
            parameters.named_gradient[f"{name}.{part}"][0] for part in ("gain", "shift")
        )
        self.inverse_deviation = zeros(len(self.x))
        self.floor = np.float32(0 if outputs.rectified else -math.inf)

    @kernel
    def forward(self, first: int, end: int) -> None:
        width, floor = len(self.gain), self.floor
        for row in range(first, end):
            x, y = self.x[row, :width], self.y[row]
            mean = total(x) / f32(width)
            for i in range(width):
                x[i] -= mean
            scale = f32(1) / math.sqrt(dot(x, x) / f32(width) + f32(LAYER_NORM_EPSILON))
            self.inverse_deviation[row] = scale
            for i in range(width):
                x[i] *= scale
                value = x[i] * self.gain[i] + self.bias[i]
                y[i] = floor if value < floor else value

    def prepare(self) -> None:
        pass

    @kernel
    def backward(self, first: int, end: int) -> None:
        width = len(self.gain)
        for row in range(first, end):
            x, dx, dy, scale = self.x[row], self.dx[row, :width], self.dy[row], self.inverse_deviation[row]
            for i in range(width):
                dx[i] = dy[i] * self.gain[i]
            mean, alignment = total(dx) / f32(width), dot(dx, x) / f32(width)
            for i in range(width):
                dx[i] = scale * (dx[i] - mean - x[i] * alignment)

    @kernel
    def gather(self) -> None:
        fill(self.gain_gradient, 0)
        fill(self.bias_gradient, 0)
        for row in range(len(self.x)):
            x, dy = self.x[row], self.dy[row]
            for i in range(len(self.gain)):
                self.gain_gradient[i] += dy[i] * x[i]
                self.bias_gradient[i] += dy[i]


@compiled
class Dueling(Fixed):
    """Q(a) = V + A(a) - mean(A) (Wang et al., 2016), in place on A. Each action has as many outputs as V has."""

    v: Array
    dv: Array
    a: Array
    da: Array
    actions: int
    each: int

    def __init__(self, value: Tensor, advantage: Tensor) -> None:
        self.v, self.dv, self.a, self.da = value.values, value.gradient, advantage.values, advantage.gradient
        self.actions, self.each = advantage.width // value.width, value.width

    def forward(self, first: int, end: int) -> None:
        for row in range(first, end):
            for output in range(self.each):
                mean = self._sum(self.a[row], output) / f32(self.actions)
                self._add(self.a[row], output, self.v[row, output] - mean)

    def backward(self, first: int, end: int) -> None:
        for row in range(first, end):
            for output in range(self.each):
                self.dv[row, output] = self._sum(self.da[row], output)
                self._add(self.da[row], output, -self.dv[row, output] / f32(self.actions))

    def _sum(self, row: Array, output: int) -> float:
        result = f32(0)
        for action in range(self.actions):
            result += row[action * self.each + output]
        return result

    def _add(self, row: Array, output: int, amount: float) -> None:
        for action in range(self.actions):
            row[action * self.each + output] += amount
