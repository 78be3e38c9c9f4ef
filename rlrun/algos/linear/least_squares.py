"""What the least-squares methods share. They solve A w = b, where A = Σ z (x − γ x')ᵀ and b = Σ z R."""

from dataclasses import dataclass

import numpy as np

from rlrun.algos.linear.learner import Kit, Rule
from rlrun.algos.linear.prediction import PredictionSettings
from rlrun.jit import Array, Saved, add_scaled, compiled, kernel, zeros
from rlrun.linear.features import Features
from rlrun.linear.traces import Traces
from rlrun.settings import setting


@dataclass
class LeastSquaresSettings(PredictionSettings):
    matrices = 2

    lam: float = setting(0.0, "λ, the decay of the traces. 0 is the one-step method.", least=0, most=1)


@dataclass
class RegularizedSettings(LeastSquaresSettings):
    regularization: float = setting(0.01, "ε: the matrix to invert starts as ε times the identity.", above=0)


class LeastSquares(Rule):
    features: Features
    traces: Traces
    decay: float

    def __init__(self, kit: Kit, settings: LeastSquaresSettings) -> None:
        self.path, self.values, self.features = kit.path, kit.values, kit.sensor.features
        self.traces, self.decay = kit.traces(1, settings.lam), settings.gamma * settings.lam

    def begin(self, env: int) -> None:
        self.traces.clear(env)

    def trace(self) -> None:
        """z ← ρ (γλ z + x)"""
        path, ratio = self.path, self.path.ratio[self.path.now]
        self.traces.decay(path.env, ratio * self.decay)
        self.traces.add(path.env, path.now, 0, ratio)

    def change(self, vector: Array) -> float:
        """(x − γ x') · vector"""
        path = self.path
        return self.features.dot(path.now, vector) - path.discount * self.features.dot(path.following, vector)

    def error(self) -> float:
        error = self.path.reward[self.path.now] - self.change(self.values.flat)
        self.path.note(error)
        return error

    def accumulate(self, matrix: Array) -> None:
        """A ← A + z (x − γ x')ᵀ"""
        path = self.path
        for number in range(self.traces.live(path.env)):
            index, trace = self.traces.entry(path.env, number)
            self.features.add_to(path.now, matrix[index], trace)
            self.features.add_to(path.following, matrix[index], -path.discount * trace)
            path.watch(trace)


@compiled
class Inverse:
    """Of a matrix that starts as ε I and gains outer products u vᵀ (Sherman and Morrison, 1950)."""

    columns: Saved[Array]  # C, transposed, so that C u is a sum of rows.
    left: Array  # C u
    right: Array  # vᵀ C

    def __init__(self, size: int, regularization: float) -> None:
        self.columns, self.left, self.right = (zeros(shape, np.float64) for shape in ((size, size), size, size))
        np.fill_diagonal(self.columns, 1 / regularization)

    @kernel
    def update(self, denominator: float) -> None:
        """C ← C − C u vᵀ C / (1 + vᵀ C u), once `left` and `right` are filled."""
        for column in range(len(self.columns)):
            if self.right[column]:
                add_scaled(self.columns[column], self.left, -self.right[column] / denominator)
