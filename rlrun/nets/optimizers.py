"""Adam, RMSprop and SGD, each as PyTorch defines it, behind clipping of the gradient's norm."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rlrun.jit import Array, Saved, compiled, f32, inline, kernel, zeros
from rlrun.jit.maths import dot
from rlrun.jit.schedule import Schedule
from rlrun.nets.parameters import Parameters
from rlrun.settings import setting

TINY = 1e-30


@dataclass
class OptimizerSettings:
    lr: float = setting(1e-3, "The learning rate at the start.", least=0)
    lr_end: float | None = setting(None, "The learning rate at the end. null keeps it constant.", least=0)
    optimizer: Literal["adam", "rmsprop", "sgd"] = setting("adam", "The update rule.")
    momentum: float | None = setting(None, "null is 0.9 for Adam, where it is β1, and otherwise 0.", least=0, below=1)
    square_decay: float | None = setting(
        None,
        "The decay of the mean squared gradient. null is 0.999 for Adam and 0.99 for RMSprop.",
        least=0,
        below=1,
        only_if=("algo.optimizer is adam or rmsprop", lambda algo: algo.optimizer != "sgd"),
    )
    optimizer_eps: float = setting(
        1e-8,
        "Added to the root of the mean squared gradient.",
        least=1e-20,
        only_if=("algo.optimizer is adam or rmsprop", lambda algo: algo.optimizer != "sgd"),
    )
    max_grad_norm: float | None = setting(10.0, "A longer gradient is scaled down to this. null for no limit.", above=0)


@inline
def _flushed(moment: float) -> float:
    """A moment that gets no gradient decays into denormal numbers, which are slow."""
    return f32(0) if abs(moment) < f32(TINY) else moment


@compiled
class Adam:
    first: Saved[Array]
    second: Saved[Array]
    first_decay: float
    second_decay: float
    eps: float

    def __init__(self, settings: OptimizerSettings, size: int) -> None:
        self.first, self.second, self.eps = zeros(size), zeros(size), settings.optimizer_eps
        self.first_decay = 0.9 if settings.momentum is None else settings.momentum
        self.second_decay = 0.999 if settings.square_decay is None else settings.square_decay

    def apply(self, values: Array, gradient: Array, scale: float, lr: float, count: int) -> None:
        keep_first, keep_second = f32(self.first_decay), f32(self.second_decay)
        take_first, take_second = f32(1 - self.first_decay), f32(1 - self.second_decay)
        correction = math.sqrt(1 - math.pow(self.second_decay, float(count)))
        rate, eps = f32(lr * correction / (1 - math.pow(self.first_decay, float(count)))), f32(self.eps * correction)
        for i in range(len(values)):
            g = gradient[i] * scale
            self.first[i] = first = _flushed(keep_first * self.first[i] + take_first * g)
            self.second[i] = second = _flushed(keep_second * self.second[i] + take_second * g * g)
            values[i] -= rate * first / (math.sqrt(second) + eps)


@compiled
class RMSprop:
    velocity: Saved[Array]
    square: Saved[Array]
    momentum: float
    decay: float
    eps: float

    def __init__(self, settings: OptimizerSettings, size: int) -> None:
        self.velocity, self.square, self.eps = zeros(size), zeros(size), settings.optimizer_eps
        self.momentum = settings.momentum or 0.0
        self.decay = 0.99 if settings.square_decay is None else settings.square_decay

    def apply(self, values: Array, gradient: Array, scale: float, lr: float, count: int) -> None:
        keep, take, momentum, eps = f32(self.decay), f32(1 - self.decay), f32(self.momentum), f32(self.eps)
        for i in range(len(values)):
            g = gradient[i] * scale
            self.square[i] = square = _flushed(keep * self.square[i] + take * g * g)
            self.velocity[i] = velocity = _flushed(momentum * self.velocity[i] + g / (math.sqrt(square) + eps))
            values[i] -= f32(lr) * velocity


@compiled
class SGD:
    velocity: Saved[Array]
    momentum: float

    def __init__(self, settings: OptimizerSettings, size: int) -> None:
        self.velocity, self.momentum = zeros(size), settings.momentum or 0.0

    def apply(self, values: Array, gradient: Array, scale: float, lr: float, count: int) -> None:
        momentum = f32(self.momentum)
        for i in range(len(values)):
            self.velocity[i] = velocity = _flushed(momentum * self.velocity[i] + gradient[i] * scale)
            values[i] -= f32(lr) * velocity


RULES: dict[str, type[Adam | RMSprop | SGD]] = {"adam": Adam, "rmsprop": RMSprop, "sgd": SGD}


@compiled
class Optimizer:
    parameters: Parameters
    rule: Adam | RMSprop | SGD
    lr: Schedule
    max_norm: float
    count: Saved[int]

    def __init__(self, settings: OptimizerSettings, parameters: Parameters, horizon: int) -> None:
        self.parameters, self.rule = parameters, RULES[settings.optimizer](settings, len(parameters.values))
        self.lr = Schedule.between(settings.lr, settings.lr_end, horizon)
        self.max_norm, self.count = settings.max_grad_norm or math.inf, 0

    def metrics(self, run_step: int) -> dict[str, float]:
        return {"updates": self.count, "lr": self.lr.at(run_step)}

    @kernel
    def step(self, run_step: int) -> float:
        """Returns the gradient's norm before clipping. If that is not finite, nothing has changed."""
        gradient = self.parameters.gradient
        norm = math.sqrt(np.float64(dot(gradient, gradient)))
        if math.isfinite(norm):
            self.count += 1
            scale = f32(self.max_norm / norm if norm > self.max_norm else 1.0)
            self.rule.apply(self.parameters.values, gradient, scale, self.lr.at(run_step), self.count)
        return norm
