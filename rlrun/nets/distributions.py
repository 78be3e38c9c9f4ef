"""Distributions over actions, as functions of a network's outputs. Work arrays are [output, row], to vectorise."""

import math
from typing import Protocol

import numpy as np

from rlrun.contract.legal import NONE, action_at, copy_legal, is_list, places
from rlrun.jit import Array, Random, compiled, f32, fill, kernel, zeros
from rlrun.jit.maths import clip, dot, exp, largest, log, tanh, total
from rlrun.jit.product import transpose
from rlrun.nets.parameters import Parameters

MASKED_LOGIT, LEAST_LOGIT = -1e30, -60.0
MANY_ACTIONS = 32
HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)
LOG_STD_RANGE = -20.0, 2.0


class Distribution(Protocol):
    log_prob: Array
    entropy: Array

    def prepare(self, outputs: Array, legal: Array, rows: int) -> None:
        """Read the network's outputs, and fill `entropy`."""

    def score(self, actions: Array, rows: int) -> None:
        """Fill `log_prob`."""

    def differentiate(self, actions: Array, by_log_prob: Array, by_entropy: float, gradient: Array, rows: int) -> None:
        """The gradient of sum(by_log_prob * log_prob + by_entropy * entropy), with respect to the outputs."""


@compiled
class Categorical:
    """A softmax over the legal choices of each branch."""

    starts: Array  # Of each branch, and then the end of the last.
    p: Array
    log_p: Array
    branch_entropy: Array
    top: Array
    mass: Array
    log_prob: Array
    entropy: Array

    def __init__(self, counts: Array, rows: int) -> None:
        self.starts, self.branch_entropy = np.cumsum([0, *counts]), zeros((len(counts), rows))
        self.p, self.log_p = zeros((counts.sum(), rows)), zeros((counts.sum(), rows))
        self.top, self.mass, self.log_prob, self.entropy = (zeros(rows) for _ in range(4))

    @kernel
    def prepare(self, outputs: Array, legal: Array, rows: int) -> None:
        for choice in range(len(self.p)):
            for row in range(rows):
                allowed = legal.shape[1] == 0 or legal[row, choice]
                self.log_p[choice, row] = outputs[row, choice] if allowed else f32(MASKED_LOGIT)
        fill(self.entropy, 0)
        for branch in range(len(self.branch_entropy)):
            first, end = self.starts[branch], self.starts[branch + 1]
            self._softmax(self.p[first:end], self.log_p[first:end], self.branch_entropy[branch, :rows])
            for row in range(rows):
                self.entropy[row] += self.branch_entropy[branch, row]

    def _softmax(self, p: Array, log_p: Array, entropy: Array) -> None:
        top, mass = self.top, self.mass
        for row in range(len(entropy)):
            top[row], mass[row], entropy[row] = f32(MASKED_LOGIT), 0, 0
        for choice in range(len(p)):
            for row in range(len(entropy)):
                top[row] = log_p[choice, row] if log_p[choice, row] > top[row] else top[row]
        for choice in range(len(p)):
            for row in range(len(entropy)):
                log_p[choice, row] = logit = log_p[choice, row] - top[row]
                p[choice, row] = f32(0) if logit < f32(LEAST_LOGIT) else exp(logit)
                mass[row] += p[choice, row]
        for row in range(len(entropy)):
            top[row] = log(mass[row])
        for choice in range(len(p)):
            for row in range(len(entropy)):
                p[choice, row] /= mass[row]
                log_p[choice, row] -= top[row]
                entropy[row] -= p[choice, row] * log_p[choice, row]

    def draw(self, row: int, legal: Array, random: Random, action: Array) -> None:
        for branch in range(len(action)):
            first, remaining = self.starts[branch], random.random()
            for choice in range(self.starts[branch + 1] - first):  # The last also takes what rounding leaves over.
                if remaining >= 0 and (len(legal) == 0 or legal[first + choice]):
                    action[branch] = choice
                    remaining -= self.p[first + choice, row]

    def score(self, actions: Array, rows: int) -> None:
        for row in range(rows):
            self.log_prob[row] = 0
            for branch in range(actions.shape[1]):
                self.log_prob[row] += self.log_p[self.starts[branch] + actions[row, branch], row]

    def differentiate(self, actions: Array, by_log_prob: Array, by_entropy: float, gradient: Array, rows: int) -> None:
        for branch in range(actions.shape[1]):
            first = self.starts[branch]
            for choice in range(first, self.starts[branch + 1]):
                p, log_p, entropy = self.p[choice], self.log_p[choice], self.branch_entropy[branch]
                for row in range(rows):
                    pull = by_log_prob[row] + by_entropy * (log_p[row] + entropy[row])
                    gradient[row, choice] = -p[row] * pull
            for row in range(rows):
                gradient[row, first + actions[row, branch]] += by_log_prob[row]


@compiled
class RowCategorical:
    """One softmax, over a list of legal actions or over many actions. Work arrays are [row, place]."""

    legal: Array
    p: Array
    log_p: Array
    log_prob: Array
    entropy: Array

    def __init__(self, actions: int, legal: Array) -> None:
        self.legal = zeros(legal.shape, legal.dtype)
        self.p, self.log_p = zeros((len(legal), actions)), zeros((len(legal), actions))
        self.log_prob, self.entropy = zeros(len(legal)), zeros(len(legal))

    def _places(self, row: int) -> int:
        return places(self.legal[row], self.p.shape[1])

    def _output(self, row: int, place: int) -> int:
        return action_at(self.legal[row], place) if is_list(self.legal) else place

    @kernel
    def prepare(self, outputs: Array, legal: Array, rows: int) -> None:
        for row in range(rows):
            copy_legal(self.legal[row], legal[row])
            p, log_p = self.p[row, : self._places(row)], self.log_p[row, : self._places(row)]
            for place in range(len(p)):
                logit = outputs[row, self._output(row, place)]
                log_p[place] = f32(MASKED_LOGIT) if action_at(self.legal[row], place) == NONE else logit
            top = largest(log_p)
            for place in range(len(p)):
                log_p[place] -= top
                p[place] = f32(0) if log_p[place] < f32(LEAST_LOGIT) else exp(log_p[place])
            mass = total(p)
            share, log_mass = f32(1) / mass, log(mass)
            for place in range(len(p)):
                p[place] *= share
                log_p[place] -= log_mass
            self.entropy[row] = -dot(p, log_p)

    def draw(self, row: int, legal: Array, random: Random, action: Array) -> None:
        remaining = random.random()
        for place in range(self._places(row)):  # The last also takes what rounding leaves over.
            if action_at(legal, place) != NONE:
                action[0], remaining = action_at(legal, place), remaining - self.p[row, place]
                if remaining < 0:
                    break

    def score(self, actions: Array, rows: int) -> None:
        for row in range(rows):
            place = 0 if is_list(self.legal) else actions[row, 0]
            while place < self._places(row) - 1 and self._output(row, place) != actions[row, 0]:
                place += 1
            self.log_prob[row] = self.log_p[row, place]

    def differentiate(self, actions: Array, by_log_prob: Array, by_entropy: float, gradient: Array, rows: int) -> None:
        for row in range(rows):
            p, log_p, slope, entropy = self.p[row], self.log_p[row], by_log_prob[row], self.entropy[row]
            for place in range(self._places(row)):
                gradient[row, self._output(row, place)] = -p[place] * (slope + by_entropy * (log_p[place] + entropy))
            gradient[row, actions[row, 0]] += slope


def categorical(counts: Array, legal: Array) -> Categorical | RowCategorical:
    """For these rows of legal actions."""
    along_rows = is_list(legal) or (len(counts) == 1 and counts[0] >= MANY_ACTIONS)
    return RowCategorical(counts[0], legal) if along_rows else Categorical(counts, len(legal))


@compiled
class Gaussian:
    """The outputs are the means. The deviations are parameters of their own, the same in every state."""

    log_std: Array
    log_std_gradient: Array
    mean: Array
    z: Array  # Of the actions that were scored, in deviations from the mean.
    by_mean: Array
    log_prob: Array
    entropy: Array

    def __init__(self, parameters: Parameters, rows: int) -> None:
        self.log_std, self.log_std_gradient = parameters.named["log_std"][0], parameters.named_gradient["log_std"][0]
        self.mean, self.z, self.by_mean = (zeros((len(self.log_std), rows)) for _ in range(3))
        self.log_prob, self.entropy = zeros(rows), zeros(rows)

    def prepare(self, outputs: Array, legal: Array, rows: int) -> None:
        fill(self.entropy[:rows], total(self.log_std) + f32(len(self.log_std) * (0.5 + HALF_LOG_TWO_PI)))
        transpose(self.mean, 0, outputs[:rows], 0, len(self.mean))

    def score(self, actions: Array, rows: int) -> None:
        fill(self.log_prob[:rows], -total(self.log_std) - f32(len(self.log_std) * HALF_LOG_TWO_PI))
        transpose(self.z, 0, actions[:rows], 0, len(self.z))
        for i in range(len(self.log_std)):
            inverse_std = exp(-self.log_std[i])
            for row in range(rows):
                self.z[i, row] = z = (self.z[i, row] - self.mean[i, row]) * inverse_std
                self.log_prob[row] -= f32(0.5) * z * z

    def differentiate(self, actions: Array, by_log_prob: Array, by_entropy: float, gradient: Array, rows: int) -> None:
        """For the actions that were last scored. It also writes the gradient of the deviations."""
        by_log_std = by_entropy * f32(rows) - total(by_log_prob[:rows])
        for i in range(len(self.log_std)):
            inverse_std = exp(-self.log_std[i])
            for row in range(rows):
                self.by_mean[i, row] = by_log_prob[row] * self.z[i, row] * inverse_std
            pull = dot(self.by_mean[i, :rows], self.z[i]) / inverse_std
            self.log_std_gradient[i] = by_log_std + pull
        transpose(gradient, 0, self.by_mean, 0, rows)


@compiled
class SquashedGaussian:
    """action = tanh(mean + std * noise), where the outputs are the means and then the logs of the deviations."""

    noise: Array  # Standard normal. The caller fills it.
    mean: Array
    log_std: Array
    action: Array
    offset: Array
    by_outputs: Array
    log_prob: Array

    def __init__(self, size: int, rows: int) -> None:
        self.noise, self.mean, self.log_std, self.action, self.offset = (zeros((size, rows)) for _ in range(5))
        self.log_prob, self.by_outputs = zeros(rows), zeros((2 * size, rows))

    @kernel
    def sample(self, outputs: Array) -> None:
        size, rows = self.action.shape
        fill(self.log_prob, 0)
        transpose(self.mean, 0, outputs, 0, size)
        transpose(self.log_std, 0, outputs, size, size)
        for i in range(size):
            mean, log_std, noise, offset = self.mean[i], self.log_std[i], self.noise[i], self.offset[i]
            for row in range(rows):
                log_std[row] = clip(log_std[row], f32(LOG_STD_RANGE[0]), f32(LOG_STD_RANGE[1]))
                offset[row] = exp(log_std[row]) * noise[row]
            for row in range(rows):
                self.action[i, row] = tanh(mean[row] + offset[row])
            for row in range(rows):
                # log(1 - tanh(u)^2), in a form that does not cancel when u is large.
                u = abs(mean[row] + offset[row])
                log_slope = f32(2) * (f32(math.log(2)) - u - log(f32(1) + exp(f32(-2) * u)))
                density = f32(-0.5) * noise[row] * noise[row] - log_std[row] - f32(HALF_LOG_TWO_PI)
                self.log_prob[row] += density - log_slope

    def differentiate(self, by_action: Array, by_log_prob: float, gradient: Array) -> None:
        """The gradient of sum(by_action * action) + by_log_prob * sum(log_prob), with the noise held fixed."""
        size, rows = self.action.shape
        for i in range(size):
            for row in range(rows):
                action = self.action[i, row]
                by_mean = by_action[i, row] * (f32(1) - action * action) + by_log_prob * f32(2) * action
                free = f32(LOG_STD_RANGE[0]) < self.log_std[i, row] < f32(LOG_STD_RANGE[1])
                self.by_outputs[i, row] = by_mean
                self.by_outputs[size + i, row] = by_mean * self.offset[i, row] - by_log_prob if free else f32(0)
        transpose(gradient, 0, self.by_outputs, 0, rows)
