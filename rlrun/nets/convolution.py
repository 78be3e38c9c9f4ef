"""Layers over pictures. A row of a tensor holds one picture, and all but a network's first have their channels last."""

import math

import numpy as np
from numpy.typing import ArrayLike

from rlrun.contract.images import Image
from rlrun.jit import Array, compiled, f32, fill, kernel
from rlrun.jit.indexed import IndexedProduct, Scattered
from rlrun.jit.product import ROW_GRAIN, Product, padded
from rlrun.jit.team import cut
from rlrun.jit.tile import ROWS
from rlrun.nets.layers import Plain, Tensor
from rlrun.nets.parameters import Block, Parameters

BLOCK_PIXELS = 192
"""About this many windows are worked on together, so that they stay in cache."""
POOL_SIZE, POOL_STRIDE = 3, 2


def convolved(image: Image, channels: int, size: int, stride: int) -> Image:
    return Image(1, (image.height - size) // stride + 1, (image.width - size) // stride + 1, channels)


def pooled(image: Image) -> Image:
    return Image(1, -(-image.height // POOL_STRIDE), -(-image.width // POOL_STRIDE), image.channels)


def framed(image: Image, border: int) -> Image:
    return Image(image.planes, image.height + 2 * border, image.width + 2 * border, image.channels)


@compiled
class Convolution(Plain):
    """A dense layer on each window that fits in the picture. Its weight's rows go by [y, x, depth] in the window."""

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
        return {
            f"{name}.weight": Block(inputs, channels, spread=spread),
            f"{name}.bias": Block(1, channels, spread=spread),
        }

    def __init__(
        self, parameters: Parameters, name: str, inputs: Tensor, image: Image, outputs: Tensor, size: int, stride: int
    ) -> None:
        weight, bias = parameters.named[f"{name}.weight"], parameters.named[f"{name}.bias"][0]
        weight_gradient, bias_gradient = (parameters.named_gradient[f"{name}.{part}"] for part in ("weight", "bias"))
        y, dy = (each.reshape(-1, len(bias)) for each in (outputs.values, outputs.gradient))
        places = image.places()
        corners = places[: image.height - size + 1 : stride, : image.width - size + 1 : stride, 0].ravel()
        starts = np.add.outer(np.arange(len(inputs.values)) * inputs.values.shape[1], corners).ravel()
        window = places[:size, :size] - image.offset
        windows = Scattered(inputs.values, starts, window.ravel())
        self.to_outputs = IndexedProduct(windows, weight, Scattered.of(y), bias, outputs.rectified)
        self.to_weight = IndexedProduct(windows.T, dy, Scattered.of(weight_gradient))
        self.to_bias = Product(np.ones((1, len(dy)), np.float32), dy, bias_gradient)

        taps, by_place, every_dy = [], weight.reshape(size, size, image.depth, -1), Scattered.of(dy)
        for down, across in np.ndindex(size * inputs.has_gradient, -(-size // stride)):
            part = by_place[down, across * stride :][:stride].reshape(-1, len(bias))
            corner = inputs.gradient.reshape(-1)[window[down, across * stride, 0] :]
            taps.append(IndexedProduct(every_dy, part.T, Scattered(corner, starts, np.arange(len(part))), adds=True))
        self.to_inputs, self.tap_columns = tuple(taps), padded(stride * image.depth)
        self.x, self.dx, self.gates = inputs.values, inputs.gradient, inputs.rectified
        self.pixels, self.block = len(corners), -(-BLOCK_PIXELS // len(corners))

    @kernel
    def forward(self, first: int, end: int) -> None:
        for start in range(first * self.pixels, end * self.pixels, BLOCK_PIXELS):
            self.to_outputs.run(start, min(start + BLOCK_PIXELS, end * self.pixels))

    def ready_backward(self, low: float, high: float) -> None:
        taps = len(self.to_inputs)
        for tap in range(cut(low, taps, 1), cut(high, taps, 1)):
            self.to_inputs[tap].refresh(0, self.tap_columns)

    @kernel
    def backward(self, first: int, end: int) -> None:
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
class Copy(Plain):
    """Copies runs of `length` values from one tensor to another, with ReLU if the outputs are `rectified`."""

    x: Array
    dx: Array
    y: Array
    dy: Array
    sources: Array
    targets: Array
    length: int
    floor: np.float32
    passes_back: bool
    gates: bool
    adds: bool

    def __init__(
        self, inputs: Tensor, outputs: Tensor, sources: ArrayLike, targets: ArrayLike, length: int, adds: bool = False
    ) -> None:
        """`adds` is for inputs that a later layer reads too, and whose gradient that layer has begun."""
        self.x, self.dx, self.y, self.dy = inputs.values, inputs.gradient, outputs.values, outputs.gradient
        self.sources, self.targets, self.length = np.array(sources).ravel(), np.array(targets).ravel(), length
        self.floor = np.float32(0 if outputs.rectified else -math.inf)
        self.passes_back, self.gates, self.adds = inputs.has_gradient, inputs.rectified, adds

    @classmethod
    def into_frame(cls, inputs: Tensor, image: Image, outputs: Tensor, border: int, adds: bool) -> "Copy":
        """The border stays zero."""
        inner = framed(image, border).places()[border:, border:][: image.height]
        sources, targets = (places[:, 0, :: image.channels] for places in (image.places(), inner))
        return cls(inputs, outputs, sources, targets, image.width * image.channels, adds)

    @kernel
    def forward(self, first: int, end: int) -> None:
        floor = self.floor
        for row in range(first, end):
            for run in range(len(self.sources)):
                x, y = self.x[row, self.sources[run] :][: self.length], self.y[row, self.targets[run] :]
                for i in range(len(x)):
                    y[i] = floor if x[i] < floor else x[i]

    @kernel
    def backward(self, first: int, end: int) -> None:
        gates, adds = self.gates, self.adds
        for row in range(first, end if self.passes_back else first):
            for run in range(len(self.sources)):
                x, dx = self.x[row, self.sources[run] :][: self.length], self.dx[row, self.sources[run] :]
                dy = self.dy[row, self.targets[run] :]
                for i in range(len(x)):
                    dx[i] = (dx[i] if adds else f32(0)) + (f32(0) if gates & (x[i] <= 0) else dy[i])


@compiled
class Skip(Plain):
    """Adds earlier values to the outputs, in place, and begins their gradient."""

    x: Array
    dx: Array
    y: Array
    dy: Array

    def __init__(self, earlier: Tensor, outputs: Tensor) -> None:
        self.x, self.dx, self.y, self.dy = earlier.values, earlier.gradient, outputs.values, outputs.gradient

    def forward(self, first: int, end: int) -> None:
        for row in range(first, end):
            x, y = self.x[row], self.y[row]
            for i in range(len(y)):
                y[i] += x[i]

    def backward(self, first: int, end: int) -> None:
        for row in range(first, end):
            dx, dy = self.dx[row], self.dy[row]
            for i in range(len(dy)):
                dx[i] = dy[i]


@compiled
class MaxPool(Plain):
    """The largest value of each 3 by 3 window, at every second pixel. Of equal ones, the first gets the gradient."""

    x: Array
    dx: Array
    y: Array
    dy: Array
    windows: Array  # Where each window's pixels lie. At an edge, the nearest pixel stands in.
    channels: int

    def __init__(self, inputs: Tensor, image: Image, outputs: Tensor) -> None:
        self.x, self.dx, self.y, self.dy = inputs.values, inputs.gradient, outputs.values, outputs.gradient
        pixels = np.pad(image.places()[:, :, 0], POOL_SIZE // 2, "edge")
        windows = np.lib.stride_tricks.sliding_window_view(pixels, (POOL_SIZE, POOL_SIZE))
        self.windows = windows[::POOL_STRIDE, ::POOL_STRIDE].reshape(-1, POOL_SIZE**2).copy()
        self.channels = image.channels

    @kernel
    def forward(self, first: int, end: int) -> None:
        for row in range(first, end):
            for pixel in range(len(self.windows)):
                y = self.y[row, pixel * self.channels :][: self.channels]
                for place in range(POOL_SIZE**2):
                    x = self.x[row, self.windows[pixel, place] :]
                    for i in range(len(y)):
                        y[i] = y[i] if (place > 0) & (y[i] >= x[i]) else x[i]

    @kernel
    def backward(self, first: int, end: int) -> None:
        for row in range(first, end):
            fill(self.dx[row], 0)
            for pixel in range(len(self.windows)):
                y, dy = self.y[row, pixel * self.channels :][: self.channels], self.dy[row, pixel * self.channels :]
                for place in range(POOL_SIZE**2):
                    x, dx = self.x[row, self.windows[pixel, place] :], self.dx[row, self.windows[pixel, place] :]
                    for i in range(len(y)):
                        taken = dy[i] if x[i] == y[i] else f32(0)
                        dx[i] += taken
                        dy[i] -= taken
