"""What a layer is, and those without a matrix product. Each reads and writes tensors that it is given."""

import math
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from rlrun.jit import Array, compiled, f32, fill, kernel, zeros
from rlrun.jit.maths import dot, tanh, total
from rlrun.jit.product import PADDING, padded_rows
from rlrun.jit.team import cut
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
    has_gradient: bool = True

    @classmethod
    def new(cls, rows: int, width: int, rectified: bool = False) -> "Tensor":
        return cls(padded_rows(rows, width), padded_rows(rows, width), width, rectified)

    def narrowed(self, width: int) -> "Tensor":
        return replace(self, width=width)

    @property
    def exact_values(self) -> Array:
        return self.values[:, : self.width]

    @property
    def exact_gradient(self) -> Array:
        return self.gradient[:, : self.width]


class Layer(Protocol):
    """`first` and `end` are rows. `low` and `high` are fractions of work that the layer divides as it likes."""

    def ready_forward(self, low: float, high: float) -> None:
        """Copy the parameters into the form that `forward` reads."""

    def forward(self, first: int, end: int) -> None: ...

    def ready_backward(self, low: float, high: float) -> None: ...

    def backward(self, first: int, end: int) -> None:
        """From the outputs' gradient to the inputs'."""

    def gather(self, low: float, high: float) -> None:
        """Sum the parameters' gradient over all rows."""


class Plain:
    """The defaults of a layer that copies no parameters, and may have none."""

    def ready_forward(self, low: float, high: float) -> None:
        pass

    def ready_backward(self, low: float, high: float) -> None:
        pass

    def gather(self, low: float, high: float) -> None:
        pass


@compiled
class Tanh(Plain):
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
class LayerNorm(Plain):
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
    def gather(self, low: float, high: float) -> None:
        first, end = cut(low, len(self.gain), PADDING), cut(high, len(self.gain), PADDING)
        by_gain, by_bias = self.gain_gradient[first:end], self.bias_gradient[first:end]
        fill(by_gain, 0)
        fill(by_bias, 0)
        for row in range(len(self.x)):
            x, dy = self.x[row, first:], self.dy[row, first:]
            for i in range(len(by_gain)):
                by_gain[i] += dy[i] * x[i]
                by_bias[i] += dy[i]


@compiled
class Dueling(Plain):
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
