"""How an actor's outputs become the batch's actions, for each kind of action space."""

from typing import Protocol

from rlrun.algos.choices import best_choice
from rlrun.algos.continuous import ActionUnits, Noise
from rlrun.contract import Batch, Encoder
from rlrun.jit import Array, Random, compiled, copy, inline
from rlrun.jit.maths import exp
from rlrun.nets.distributions import Categorical, Distribution, Gaussian, RowCategorical, categorical
from rlrun.nets.network import Network
from rlrun.nets.parameters import Parameters


@inline
def look(batch: Batch, encoder: Encoder, actor: Network) -> None:
    for env in range(batch.size):
        if batch.asks[env]:  # Other rows may hold anything, and an encoder can use it as an index.
            encoder.encode(batch.obs[env], actor.inputs[env])
    actor.forward(batch.size)


class Head(Protocol):
    @property
    def distribution(self) -> Distribution: ...

    def explore(self, env: int, row: int) -> None:
        """Draw an action from that row of the prepared distribution."""

    def exploit(self, env: int, outputs: Array) -> None:
        """Take the likeliest action."""

    def to_task(self) -> None: ...


@compiled
class DiscreteHead:
    batch: Batch
    distribution: Categorical | RowCategorical
    counts: Array
    random: Random

    def __init__(self, batch: Batch, legal: Array, seed: int) -> None:
        self.batch, self.random, self.counts = batch, Random(seed), batch.spaces.action.counts
        self.distribution = categorical(self.counts, legal)

    def explore(self, env: int, row: int) -> None:
        self.distribution.draw(row, self.batch.legal[env], self.random, self.batch.action[env])

    def exploit(self, env: int, outputs: Array) -> None:
        legal = self.batch.legal[env]
        for branch in range(len(self.counts)):
            self.batch.action[env, branch] = best_choice(outputs, self.counts[branch], legal)
            outputs, legal = outputs[self.counts[branch] :], legal[self.counts[branch] :]

    def to_task(self) -> None:
        pass


@compiled
class ContinuousHead:
    batch: Batch
    distribution: Gaussian
    noise: Noise
    units: ActionUnits

    def __init__(self, batch: Batch, parameters: Parameters, correlation: float, seed: int) -> None:
        self.batch, self.distribution = batch, Gaussian(parameters, batch.size)
        self.noise, self.units = Noise(batch, correlation, seed), ActionUnits(batch)

    def explore(self, env: int, row: int) -> None:
        self.noise.advance(env)
        noise, gaussian = self.noise.values[env], self.distribution
        for i in range(len(noise)):
            self.batch.action[env, i] = gaussian.mean[i, row] + exp(gaussian.log_std[i]) * noise[i]

    def exploit(self, env: int, outputs: Array) -> None:
        copy(self.batch.action[env], outputs[: self.batch.action.shape[1]])

    def to_task(self) -> None:
        self.units.to_task()
