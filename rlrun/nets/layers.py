"""What a layer is, and those without a matrix product. Each reads and writes tensors that it is given."""

import math
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from rlrun.jit import Array, add_scaled, compiled, f32, fill, kernel, zeros
from rlrun.jit.maths import dot, tanh, total
from rlrun.jit.product import PADDING, padded, padded_rows, with_padding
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
    """Works in place, and row by row: the end of a longer loop may round in another way, and threads would move it."""

    values: Array
    gradient: Array

    def __init__(self, tensor: Tensor) -> None:
        self.values, self.gradient = tensor.values, tensor.gradient

    def forward(self, first: int, end: int) -> None:
        for row in range(first, end):
            values = self.values[row]
            for i in range(len(values)):
                values[i] = tanh(values[i])

    def backward(self, first: int, end: int) -> None:
        for row in range(first, end):
            values, gradient = self.values[row], self.gradient[row]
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
    width: np.float32
    inside: Array  # 0 in the padding. Loops run through it, so that they are whole vectors.

    @staticmethod
    def blocks(name: str, width: int) -> dict[str, Block]:
        return {f"{name}.gain": Block(1, width, centre=1), f"{name}.shift": Block(1, width)}

    def __init__(self, parameters: Parameters, name: str, inputs: Tensor, outputs: Tensor) -> None:
        self.x, self.dx, self.y, self.dy = inputs.values, inputs.gradient, outputs.values, outputs.gradient
        self.gain, self.bias = (with_padding(parameters.named[f"{name}.{part}"])[0] for part in ("gain", "shift"))
        self.gain_gradient, self.bias_gradient = (
            with_padding(parameters.named_gradient[f"{name}.{part}"])[0] for part in ("gain", "shift")
        )
        self.inverse_deviation, self.width = zeros(len(self.x)), np.float32(inputs.width)
        self.inside = (np.arange(padded(inputs.width)) < inputs.width).astype(np.float32)
        self.floor = np.float32(0 if outputs.rectified else -math.inf)

    @kernel
    def forward(self, first: int, end: int) -> None:
        inside, width, floor = self.inside, f32(self.width), self.floor
        for row in range(first, end):
            x = self.x[row]
            add_scaled(x, inside, -total(x) / width)
            self.inverse_deviation[row] = dot(x, x)
        for row in range(first, end):  # Apart, so that no row waits for its root.
            self.inverse_deviation[row] = f32(1) / math.sqrt(
                self.inverse_deviation[row] / width + f32(LAYER_NORM_EPSILON)
            )
        for row in range(first, end):
            x, y, scale = self.x[row], self.y[row], self.inverse_deviation[row]
            for i in range(len(x)):
                x[i] *= scale
                value = x[i] * self.gain[i] + self.bias[i]
                y[i] = floor if value < floor else value

    @kernel
    def backward(self, first: int, end: int) -> None:
        inside, width = self.inside, self.width
        for row in range(first, end):
            x, dx, dy, scale = self.x[row], self.dx[row], self.dy[row], self.inverse_deviation[row]
            for i in range(len(x)):
                dx[i] = dy[i] * self.gain[i]
            mean, alignment = total(dx) / width, dot(dx, x) / width
            for i in range(len(x)):
                dx[i] = scale * (dx[i] - mean * inside[i] - x[i] * alignment)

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
    sums: Array

    def __init__(self, value: Tensor, advantage: Tensor) -> None:
        self.v, self.dv, self.a, self.da = value.values, value.gradient, advantage.values, advantage.gradient
        self.actions, self.each = advantage.width // value.width, value.width
        self.sums = zeros((len(self.v), self.each))

    def forward(self, first: int, end: int) -> None:
        for row in range(first, end):
            self._centre(self.a[row], self.sums[row], self.v[row], f32(1))

    def backward(self, first: int, end: int) -> None:
        for row in range(first, end):
            self._centre(self.da[row], self.dv[row, : self.each], self.v[row], f32(0))

    @kernel
    def _centre(self, row: Array, sums: Array, value: Array, weight: float) -> None:
        """Sum over the actions. Then take the mean from each, and add `weight` times the value."""
        actions, each, share = self.actions, self.each, f32(1 / self.actions)
        if each == 1:
            sums[0] = total(row[:actions])
            shift = weight * value[0] - share * sums[0]
            for action in range(actions):
                row[action] += shift
            return
        fill(sums, 0)
        for action in range(actions):
            add_scaled(sums, row[action * each :][:each], f32(1))
        for action in range(actions):
            own = row[action * each :]
            for i in range(each):
                own[i] += weight * value[i] - share * sums[i]
