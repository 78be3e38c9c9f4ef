"""The ways from a raw observation to a network's input."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np

from rlrun.contract import Batch, Encoder, Space, Spaces
from rlrun.contract.images import Image
from rlrun.contract.reading import Reading
from rlrun.contract.spaces import Field, Keys
from rlrun.errors import BadInput
from rlrun.jit import Array, Saved, compiled, copy, f32, fill, kernel, zeros
from rlrun.jit.maths import clip
from rlrun.settings import setting

MOST_DEVIATIONS = 10.0
LEAST_VARIANCE = 1e-12
MOST_CLASSES = 10**15
"""Their count must fit 64 bits. Far fewer fit in memory, if a network reads them."""
LARGEST_BOUND = 2**16
"""A larger bound on a picture stands for none."""


@dataclass
class NormalizeSettings:
    obs: bool = setting(True, "Scale continuous observations by their running mean and deviation.")
    reward: bool = setting(False, "Scale rewards so that discounted returns are of size 1.")


def images_of(spaces: Spaces, image_of: Callable[[Field], Image | None]) -> dict[Keys, Image]:
    """The pictures of an observation, as they lie at the start of a convolutional network's inputs."""
    images, offset = {}, 0
    for field in spaces.frame.fields:
        if image := image_of(field):
            images[field.keys] = replace(image, planes=image.planes * spaces.frames, offset=offset)
            offset += images[field.keys].size
    return images


def encoder_for(spaces: Spaces, normalize: bool, scale: float | None, images: Collection[Keys]) -> Encoder:
    """`scale` multiplies all continuous values. Without it, pictures are scaled by their bounds."""

    def single(field: Field) -> Encoder:
        space = field.space
        if space.kind in ("discrete", "multi-discrete"):
            return OneHot(space)
        if space.kind == "continuous" and (scale or field.keys in images):
            reach = max(abs(float(space.low.min())), abs(float(space.high.max())))
            return Scaled(space.size, np.float32(scale or (1 / reach if 0 < reach < LARGEST_BOUND else 1)))
        return Standardized(space.size) if normalize and space.kind == "continuous" else Plain(space.size)

    if spaces.reading:
        return Selected(spaces.reading)
    if isinstance(spaces.obs, Space):
        return single(spaces.obs.fields[0])
    return Joined({field: single(field) for field in sorted(spaces.obs.fields, key=lambda f: f.keys not in images)})


class Fixed:
    """Learns nothing from what it is shown."""

    drifts = False

    def learn(self, obs: Array) -> None:
        pass

    def rescale(self) -> None:
        pass


@compiled
@dataclass
class Scaled(Fixed):
    width: int
    factor: Saved[np.float32]

    def encode(self, obs: Array, inputs: Array) -> None:
        factor = f32(self.factor)
        for i in range(len(obs)):
            inputs[i] = f32(obs[i]) * factor


@compiled
@dataclass
class Plain(Fixed):
    width: int

    def encode(self, obs: Array, inputs: Array) -> None:
        copy(inputs, obs)


@compiled
class OneHot(Fixed):
    width: int
    offsets: Array

    def __init__(self, space: Space) -> None:
        if (width := sum(space.counts.tolist())) > MOST_CLASSES:
            raise BadInput(f"Discrete observations can take {MOST_CLASSES:,} values in all, not {width:,}. Use a Box.")
        self.width, self.offsets = width, np.cumsum(space.counts) - space.counts - space.low.ravel()

    def encode(self, obs: Array, inputs: Array) -> None:
        fill(inputs, 0)
        for i in range(len(obs)):
            inputs[self.offsets[i] + np.int64(obs[i])] = 1


@compiled
class Selected(Fixed):
    """Each symbol as its row in an embedding, counted from 1, and then the numbers."""

    width: int
    slots: Array
    rows: Array  # By a symbol's value. Both ends stand for all that lies outside.
    lowest: int
    numbers: Array
    factors: Array

    def __init__(self, reading: Reading) -> None:
        self.slots, self.numbers = np.array(reading.slots, np.uint32), np.array(reading.numbers, np.uint32)
        self.width, self.factors = len(self.slots) + len(self.numbers), 1 / np.array(reading.scales, np.float32)
        self.lowest = min(reading.symbols) - 1
        self.rows = zeros(max(reading.symbols) - self.lowest + 2)
        self.rows[np.array(reading.symbols) - self.lowest] = 1 + np.arange(len(reading.symbols))

    def encode(self, obs: Array, inputs: Array) -> None:
        slots, rows, lowest, last = self.slots, self.rows, self.lowest, len(self.rows) - 1
        for i in range(len(slots)):
            inputs[i] = rows[np.uint64(min(max(obs[slots[i]] - lowest, 0), last))]
        entries, factors, numbers = self.numbers, self.factors, inputs[len(slots) :]
        for i in range(len(entries)):
            numbers[i] = f32(obs[entries[i]]) * factors[i]


@compiled
class Standardized:
    """Running means and deviations, by Welford's method."""

    drifts = True
    width: int
    count: Saved[int]
    mean: Saved[Array]
    squares: Saved[Array]
    scale: Saved[Array]

    def __init__(self, width: int) -> None:
        self.width, self.count = width, 0
        self.mean, self.squares, self.scale = (zeros(width, np.float64) for _ in range(3))

    def encode(self, obs: Array, inputs: Array) -> None:
        for i in range(len(obs)):
            inputs[i] = clip(f32((obs[i] - self.mean[i]) * self.scale[i]), f32(-MOST_DEVIATIONS), f32(MOST_DEVIATIONS))

    def learn(self, obs: Array) -> None:
        self.count += 1
        share = 1 / self.count
        for i in range(len(obs)):
            surprise = obs[i] - self.mean[i]
            self.mean[i] += share * surprise
            self.squares[i] += surprise * (obs[i] - self.mean[i])

    def rescale(self) -> None:
        count = self.count
        for i in range(len(self.scale)):
            self.scale[i] = math.sqrt(count / (self.squares[i] + count * LEAST_VARIANCE))


@compiled
class Piece:
    """An encoder for one array among an observation's bytes."""

    encoder: Encoder
    like: Array
    start: int
    end: int
    first_input: int

    def __init__(self, field: Field, encoder: Encoder, first_input: int) -> None:
        self.encoder, self.like, self.first_input = encoder, zeros(0, field.space.dtype), first_input
        self.start, self.end = field.offset, field.offset + field.space.nbytes

    def encode(self, obs: Array, inputs: Array) -> None:
        own = inputs[self.first_input :][: self.encoder.width]
        self.encoder.encode(obs[self.start : self.end].view(self.like.dtype), own)

    def learn(self, obs: Array) -> None:
        self.encoder.learn(obs[self.start : self.end].view(self.like.dtype))

    def rescale(self) -> None:
        self.encoder.rescale()


@compiled
class Joined:
    width: int
    pieces: tuple[Piece, ...]

    def __init__(self, encoders: dict[Field, Encoder]) -> None:
        *starts, self.width = np.cumsum([0, *(encoder.width for encoder in encoders.values())]).tolist()
        self.pieces = tuple(map(Piece, encoders, encoders.values(), starts))
        self.drifts = any(encoder.drifts for encoder in encoders.values())

    def encode(self, obs: Array, inputs: Array) -> None:
        for index in range(len(self.pieces)):
            self.pieces[index].encode(obs, inputs)

    def learn(self, obs: Array) -> None:
        for index in range(len(self.pieces)):
            self.pieces[index].learn(obs)

    def rescale(self) -> None:
        for index in range(len(self.pieces)):
            self.pieces[index].rescale()


@compiled
@dataclass
class ObservationStatistics:
    """The stage that shows an encoder each observation that is acted on in training. Evaluation goes without it."""

    batch: Batch
    encoder: Encoder

    @kernel
    def before_step(self) -> None:
        for env in range(self.batch.size):
            if self.batch.asks[env]:
                self.encoder.learn(self.batch.obs[env])
        self.encoder.rescale()

    def after_step(self) -> bool:
        return False
