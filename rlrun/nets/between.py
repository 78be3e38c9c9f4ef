"""The layers between convolutions, which have no parameters."""

import math

import numpy as np
from numpy.typing import ArrayLike

from rlrun.contract.images import Image
from rlrun.jit import Array, compiled, f32, fill, kernel
from rlrun.nets.layers import Plain, Tensor

POOL_SIZE, POOL_STRIDE = 3, 2


def pooled(image: Image) -> Image:
    return Image(1, -(-image.height // POOL_STRIDE), -(-image.width // POOL_STRIDE), image.channels)


def framed(image: Image, border: int) -> Image:
    return Image(image.planes, image.height + 2 * border, image.width + 2 * border, image.channels)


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
