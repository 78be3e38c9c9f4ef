"""Convolutions. A row of a tensor holds one picture, and all but a network's first have their channels last."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from rlrun.contract.images import Image
from rlrun.jit import Array, compiled, copy, f32, fill, kernel, zeros
from rlrun.jit.bfloat16 import PairedColumns, PairedRows
from rlrun.jit.indexed import FLOAT_BYTES, IndexedPairedProduct, IndexedProduct, Scattered
from rlrun.jit.product import ROW_GRAIN, Product, padded
from rlrun.jit.team import cut
from rlrun.jit.tile import ROWS
from rlrun.nets.layers import Plain, Tensor
from rlrun.nets.parameters import Block, Parameters

BLOCK_PIXELS = 192
"""About this many windows are worked on together, so that they stay in cache."""


@dataclass(frozen=True)
class Windows:
    """Those that fit in a picture."""

    image: Image
    size: int
    stride: int

    @cached_property
    def corners(self) -> Array:
        return self.image.places()[: -self.size + 1 or None : self.stride, : -self.size + 1 or None : self.stride, 0]

    @cached_property
    def places(self) -> Array:
        """Of a window's values from its corner, by [y, x, depth]. A weight's rows go in the same order."""
        return self.image.places()[: self.size, : self.size] - self.image.offset

    @cached_property
    def order(self) -> Array:
        """The same as they lie in memory."""
        return np.argsort(self.places.ravel())

    @property
    def pair_up(self) -> bool:
        """Whether each is made of whole pairs of neighbours."""
        places = np.sort(self.places.ravel())
        aligned = not (self.corners % 2).any() and not (places[::2] % 2).any()
        return aligned and np.array_equal(places[1::2], places[::2] + 1)

    def of(self, pictures: Array, places: Array, packing: int = 1) -> Scattered:
        """A row for each window of each picture. An element of `pictures` holds `packing` values."""
        starts = np.arange(len(pictures)) * pictures.strides[0] // FLOAT_BYTES
        return Scattered(pictures, np.add.outer(starts, self.corners // packing).ravel(), places.ravel() // packing)


@compiled
class Convolution(Plain):
    """A dense layer on each window."""

    product: ClassVar[type[IndexedProduct]] = IndexedProduct
    to_outputs: IndexedProduct
    to_weight: IndexedProduct
    to_bias: Product
    # Each adds the gradient of a part of every window. The parts are narrow enough not to overlap.
    to_inputs: tuple[IndexedProduct, ...]
    tap_columns: int
    x: Array
    dx: Array
    gates: bool
    pixels: int
    block: int

    @staticmethod
    def blocks(name: str, inputs: int, channels: int) -> dict[str, Block]:
        spread = 1 / math.sqrt(inputs)
        weight, bias = Block(inputs, channels, spread=spread), Block(1, channels, spread=spread)
        return {f"{name}.weight": weight, f"{name}.bias": bias}

    def __init__(self, parameters: Parameters, name: str, inputs: Tensor, windows: Windows, outputs: Tensor) -> None:
        weight, bias = parameters.named[f"{name}.weight"], parameters.named[f"{name}.bias"][0]
        weight_gradient, bias_gradient = (parameters.named_gradient[f"{name}.{part}"] for part in ("weight", "bias"))
        y, dy = (each.reshape(-1, len(bias)) for each in (outputs.values, outputs.gradient))
        forward, (every_dy, by_place), gathered = self._operands(inputs.values, windows, weight, outputs.gradient)
        self.to_outputs = self.product(*forward, Scattered.of(y), bias, outputs.rectified)
        self.to_weight = self.product(*gathered, Scattered.of(weight_gradient))
        self.to_bias = Product(np.ones((1, len(dy)), np.float32), dy, bias_gradient)

        size, stride, depth, taps = windows.size, windows.stride, windows.image.depth, []
        starts = windows.of(inputs.gradient, windows.places).rows
        for down, part in np.ndindex(size * inputs.has_gradient, -(-size // stride)):
            across = part * stride
            rows = by_place[(down * size + across) * depth :][: min(stride, size - across) * depth]
            target = Scattered(
                inputs.gradient.reshape(-1)[windows.places[down, across, 0] :], starts, np.arange(len(rows))
            )
            taps.append(self.product(every_dy, rows.T, target, adds=True))
        self.to_inputs, self.tap_columns = tuple(taps), padded(stride * depth)
        self.x, self.dx, self.gates = inputs.values, inputs.gradient, inputs.rectified
        self.pixels, self.block = windows.corners.size, -(-BLOCK_PIXELS // windows.corners.size)

    def _operands(self, x: Array, windows: Windows, weight: Array, dy: Array) -> list[tuple[Scattered, Array]]:
        """Of the three products. The second is given its weight untransposed."""
        seen, by_pixel = windows.of(x, windows.places), dy.reshape(-1, weight.shape[1])
        return [(seen, weight), (Scattered.of(by_pixel), weight), (seen.T, by_pixel)]

    def _copy_inputs(self, first: int, end: int) -> None:
        pass

    def _copy_for_backward(self, first: int, end: int) -> None:
        pass

    @kernel
    def forward(self, first: int, end: int) -> None:
        for start in range(first, end, self.block):
            stop = min(start + self.block, end)
            self._copy_inputs(start, stop)
            self.to_outputs.run(start * self.pixels, stop * self.pixels)

    def ready_backward(self, low: float, high: float) -> None:
        taps = len(self.to_inputs)
        for tap in range(cut(low, taps, 1), cut(high, taps, 1)):
            self.to_inputs[tap].refresh(0, self.tap_columns)

    @kernel
    def backward(self, first: int, end: int) -> None:
        self._copy_for_backward(first, end)
        for start in range(first, end if len(self.to_inputs) else first, self.block):
            stop = min(start + self.block, end)
            for row in range(start, stop):
                fill(self.dx[row], 0)
            for tap in range(len(self.to_inputs)):
                self.to_inputs[tap].run(start * self.pixels, stop * self.pixels)
            for row in range(start, stop if self.gates else start):
                x, dx = self.x[row], self.dx[row]
                for i in range(len(dx)):
                    dx[i] = dx[i] if x[i] > 0 else f32(0)

    def gather(self, low: float, high: float) -> None:
        grain = ROWS if self.to_weight.rows > 4 * ROWS else ROW_GRAIN
        self.to_weight.run(cut(low, self.to_weight.rows, grain), cut(high, self.to_weight.rows, grain))
        if high == 1:
            self.to_bias.run(0, 1)


@compiled
class PairedConvolution(Convolution):
    """On copies that are rounded to bfloat16. For the weight's gradient, a pair is of two neighbouring pictures."""

    product = IndexedPairedProduct
    x_columns: PairedColumns
    x_rows: PairedRows
    dy_columns: PairedColumns
    dy_rows: PairedRows
    weight: Array
    order: Array
    ordered: Array  # The weight's rows, in the order that a window lies in memory.
    weight_rows: PairedRows
    weight_columns: PairedColumns

    def _operands(self, x: Array, windows: Windows, weight: Array, dy: Array) -> list[tuple[Scattered, Array]]:
        channels, self.weight, self.order, self.ordered = weight.shape[1], weight, windows.order, zeros(weight.shape)
        self.x_columns, self.dy_columns, self.weight_columns = map(PairedColumns, (x, dy, weight))
        self.x_rows, self.dy_rows, self.weight_rows = map(PairedRows, (x, dy, self.ordered))
        pairs, by_pixel = self.dy_columns.pairs, Scattered.of(self.dy_columns.pairs[:, :: channels // 2])
        every_dy = Scattered(pairs, np.add.outer(by_pixel.rows, by_pixel.columns).ravel(), np.arange(channels // 2))
        return [
            (windows.of(self.x_columns.pairs, windows.places.ravel()[self.order[::2]], 2), self.weight_rows.pairs),
            (every_dy, self.weight_columns.pairs),
            (windows.of(self.x_rows.pairs, windows.places).T, self.dy_rows.pairs.reshape(-1, channels)),
        ]

    def ready_forward(self, low: float, high: float) -> None:
        if low == 0:  # The weight is small. `ready_backward` needs all of it, and comes later.
            for row in range(len(self.order)):
                copy(self.ordered[row], self.weight[self.order[row]])
            self.weight_rows.refresh(0, len(self.order))
            self.weight_columns.refresh(0, len(self.order))

    def _copy_inputs(self, first: int, end: int) -> None:
        self.x_columns.refresh(first, end)

    def _copy_for_backward(self, first: int, end: int) -> None:
        self.x_rows.refresh(first, end)
        self.dy_rows.refresh(first, end)
        if len(self.to_inputs):
            self.dy_columns.refresh(first, end)
