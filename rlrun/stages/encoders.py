"""The ways from a raw observation to a network's input."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rlrun.contract import Batch, Encoder, Space
from rlrun.jit import Array, Saved, compiled, copy, f32, fill, kernel, zeros
from rlrun.jit.maths import clip
from rlrun.settings import setting

MOST_DEVIATIONS = 10.0
LEAST_VARIANCE = 1e-12


@dataclass
class NormalizeSettings:
    obs: bool = setting(True, "Scale continuous observations by their running mean and deviation.")
    reward: bool = setting(False, "Scale rewards so that discounted returns are of size 1.")


def encoder_for(space: Space, normalize: NormalizeSettings) -> Encoder:
    if space.kind in ("discrete", "multi-discrete"):
        return OneHot(space)
    return Standardized(space.size) if normalize.obs and space.kind == "continuous" else Plain(space.size)


@compiled
@dataclass
class Plain:
    drifts: ClassVar[bool] = False
    width: int

    def encode(self, obs: Array, inputs: Array) -> None:
        copy(inputs, obs)


@compiled
class OneHot:
    drifts: ClassVar[bool] = False
    width: int
    offsets: Array

    def __init__(self, space: Space) -> None:
        self.width, self.offsets = int(space.counts.sum()), np.cumsum(space.counts) - space.counts - space.low.ravel()

    def encode(self, obs: Array, inputs: Array) -> None:
        fill(inputs, 0)
        for i in range(len(obs)):
            inputs[self.offsets[i] + np.int64(obs[i])] = 1


@compiled
class Standardized:
    """Running means and deviations, by Welford's method."""

    drifts: ClassVar[bool] = True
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
@dataclass
class ObservationStatistics:
    """The stage that shows an encoder each observation that is acted on in training. Evaluation goes without it."""

    batch: Batch
    encoder: Standardized

    @kernel
    def before_step(self) -> None:
        for env in range(self.batch.size):
            if self.batch.asks[env]:
                self.encoder.learn(self.batch.obs[env])
        self.encoder.rescale()

    def after_step(self) -> bool:
        return False
