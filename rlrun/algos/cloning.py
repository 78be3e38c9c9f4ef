"""Behavioural cloning: one gradient step of an actor toward the actions in some demonstrations."""

import math

import numpy as np

from rlrun.algos.agent import LearnerSettings, Supplies
from rlrun.algos.continuous import ActionUnits
from rlrun.algos.tally import Tally
from rlrun.contract import Encoder
from rlrun.contract.legal import copy_legal
from rlrun.jit import Array, Random, compiled, copy, derive_seed, f32, fill, kernel, zeros
from rlrun.jit.maths import tanh, total
from rlrun.jit.product import padded_rows
from rlrun.nets.distributions import Distribution, categorical
from rlrun.nets.network import Feed, Network
from rlrun.nets.optimizers import Optimizer, OptimizerSettings
from rlrun.nets.parameters import Parameters


@compiled
class Likelihood:
    """The mean of -log pi(a)."""

    distribution: Distribution
    slopes: Array

    def __init__(self, counts: Array, legal: Array) -> None:
        self.distribution, self.slopes = categorical(counts, legal), np.full(len(legal), -1 / len(legal), np.float32)

    def differentiate(self, actor: Network, legal: Array, actions: Array) -> float:
        rows = len(actions)
        self.distribution.prepare(actor.outputs, legal, rows)
        self.distribution.score(actions, rows)
        self.distribution.differentiate(actions, self.slopes, f32(0), actor.output_gradient, rows)
        return -total(self.distribution.log_prob) / rows


@compiled
class Distance:
    """Half the mean squared distance from the greedy action. The policy's noise is left to explore with."""

    squashes: bool

    def __init__(self, squashes: bool) -> None:
        self.squashes = squashes

    def differentiate(self, actor: Network, legal: Array, actions: Array) -> float:
        loss, rows = 0.0, len(actions)
        for row in range(rows):
            for i in range(actions.shape[1]):
                greedy = tanh(actor.outputs[row, i]) if self.squashes else actor.outputs[row, i]
                error, slope = greedy - actions[row, i], 1 - greedy * greedy if self.squashes else 1.0
                actor.output_gradient[row, i] = error * slope / rows
                loss += error * error / 2
        return loss / rows


@compiled
class Cloning:
    all_obs: Array
    all_legal: Array
    all_actions: Array
    legal: Array
    actions: Array
    encoder: Encoder
    actor: Network
    loss: Likelihood | Distance
    optimizer: Optimizer
    random: Random
    tally: Tally

    def __init__(
        self,
        algo: LearnerSettings,
        supplies: Supplies,
        parameters: Parameters,
        rule: OptimizerSettings,
        span: int,
        rows: int,
    ) -> None:
        """The learning rate of `rule` moves over `span` steps."""
        batch, demos = supplies.batch, supplies.demos
        assert demos
        self.all_obs, self.all_legal, self.all_actions = (
            demos.obs,
            demos.legal,
            ActionUnits(batch).from_task(demos.action),
        )
        self.legal, self.actions = (zeros((rows, each.shape[1]), each.dtype) for each in (batch.legal, batch.action))
        self.encoder, feed = supplies.encoder, Feed(padded_rows(rows, supplies.encoder.width), self.legal)
        self.actor = Network(algo.shapes(supplies)[0], parameters, feed)
        counts = batch.spaces.action.counts
        self.loss = Likelihood(counts, self.legal) if len(counts) else Distance(algo.squashes)
        self.optimizer, self.random = Optimizer(rule, parameters, span), Random(derive_seed(supplies.seed, "cloning"))
        self.tally = Tally("cloning_loss")

    @kernel
    def update(self, step: int) -> bool:
        actor = self.actor
        for i in range(len(self.actions)):
            row = self.random.below(len(self.all_obs))
            self.encoder.encode(self.all_obs[row], actor.inputs[i])
            copy_legal(self.legal[i], self.all_legal[row])
            copy(self.actions[i], self.all_actions[row])
        actor.forward(len(self.actions))
        actor.clear_output_gradient()
        loss = self.loss.differentiate(actor, self.legal, self.actions)
        fill(actor.parameters.gradient, 0)  # A critic may share the vector.
        actor.backward()
        self.tally.add((loss * 1.0,))
        return math.isfinite(loss + self.optimizer.step(step))
