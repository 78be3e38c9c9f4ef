"""Adam, RMSprop and SGD, each as PyTorch defines it, behind clipping of the gradient's norm."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rlrun.jit import Array, Saved, compiled, f32, inline, kernel, zeros
from rlrun.jit.maths import dot, total
from rlrun.jit.schedule import Schedule
from rlrun.nets.parameters import SPAN, Parameters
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
        only_if=("algo.optimizer is adam or rmsprop", lambda config: config.algo.optimizer != "sgd"),
    )
    optimizer_eps: float = setting(
        1e-8,
        "Added to the root of the mean squared gradient.",
        least=1e-20,
        only_if=("algo.optimizer is adam or rmsprop", lambda config: config.algo.optimizer != "sgd"),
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

    def apply(self, start: int, values: Array, gradient: Array, scale: float, lr: float, count: int) -> None:
        keep_first, keep_second = f32(self.first_decay), f32(self.second_decay)
        take_first, take_second = f32(1 - self.first_decay), f32(1 - self.second_decay)
        correction = math.sqrt(1 - math.pow(self.second_decay, float(count)))
        rate, eps = f32(lr * correction / (1 - math.pow(self.first_decay, float(count)))), f32(self.eps * correction)
        firsts, seconds = self.first[start:], self.second[start:]
        for i in range(len(values)):
            g = gradient[i] * scale
            firsts[i] = first = _flushed(keep_first * firsts[i] + take_first * g)
            seconds[i] = second = _flushed(keep_second * seconds[i] + take_second * g * g)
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

    def apply(self, start: int, values: Array, gradient: Array, scale: float, lr: float, count: int) -> None:
        keep, take, momentum, eps = f32(self.decay), f32(1 - self.decay), f32(self.momentum), f32(self.eps)
        squares, velocities = self.square[start:], self.velocity[start:]
        for i in range(len(values)):
            g = gradient[i] * scale
            squares[i] = square = _flushed(keep * squares[i] + take * g * g)
            velocities[i] = velocity = _flushed(momentum * velocities[i] + g / (math.sqrt(square) + eps))
            values[i] -= f32(lr) * velocity


@compiled
class SGD:
    velocity: Saved[Array]
    momentum: float

    def __init__(self, settings: OptimizerSettings, size: int) -> None:
        self.velocity, self.momentum = zeros(size), settings.momentum or 0.0

    def apply(self, start: int, values: Array, gradient: Array, scale: float, lr: float, count: int) -> None:
        momentum, velocities = f32(self.momentum), self.velocity[start:]
        for i in range(len(values)):
            velocities[i] = velocity = _flushed(momentum * velocities[i] + gradient[i] * scale)
            values[i] -= f32(lr) * velocity


RULES: dict[str, type[Adam | RMSprop | SGD]] = {"adam": Adam, "rmsprop": RMSprop, "sgd": SGD}


@compiled
class Optimizer:
    parameters: Parameters
    rule: Adam | RMSprop | SGD
    lr: Schedule
    max_norm: float
    count: Saved[int]
    squares: Array  # Of each span of the gradient.
    # Of the step that is under way.
    scale: np.float32
    rate: float

    def __init__(self, settings: OptimizerSettings, parameters: Parameters, horizon: int) -> None:
        self.parameters, self.rule = parameters, RULES[settings.optimizer](settings, len(parameters.values))
        self.settings, self.lr = settings, Schedule.between(settings.lr, settings.lr_end, horizon)
        self.max_norm, self.count = settings.max_grad_norm or math.inf, 0
        self.squares, self.scale, self.rate = zeros(-(-len(parameters.values) // SPAN)), np.float32(1), 0.0

    def twin(self) -> "Optimizer":
        """One that starts as this one did, on a copy of the parameters."""
        parameters = Parameters(self.parameters.blocks)
        parameters.values[:] = self.parameters.values
        return Optimizer(self.settings, parameters, int(self.lr.duration))

    def metrics(self, run_step: int) -> dict[str, float]:
        return {"updates": self.count, "lr": self.lr.at(run_step)}

    @kernel
    def step(self, run_step: int) -> float:
        """Returns the gradient's norm before clipping. If that is not finite, nothing has changed."""
        self.parameters.share(self._measure_part)
        norm = math.sqrt(np.float64(total(self.squares)))
        if math.isfinite(norm):
            self.count += 1
            self.scale, self.rate = np.float32(min(1.0, self.max_norm / norm)), self.lr.at(run_step)
            self.parameters.share(self._apply_part)
        return norm

    @kernel
    def _measure_part(self, part: int, parts: int) -> None:
        first, end = self.parameters.bounds(part, parts)
        for start in range(first, end, SPAN):
            gradient = self.parameters.gradient[start : start + SPAN]
            self.squares[start // SPAN] = dot(gradient, gradient)

    @kernel
    def _apply_part(self, part: int, parts: int) -> None:
        first, end = self.parameters.bounds(part, parts)
        values, gradient = self.parameters.values[first:end], self.parameters.gradient[first:]
        self.rule.apply(first, values, gradient, f32(self.scale), self.rate, self.count)
