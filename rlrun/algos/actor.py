"""A stochastic actor, with or without a critic of states, as it acts."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

from rlrun.algos.agent import Agent, LearnerSettings, Supplies
from rlrun.algos.lookout import Lookout
from rlrun.algos.policy_heads import ContinuousHead, DiscreteHead, Head
from rlrun.contract import Batch
from rlrun.contract.memory import Memory
from rlrun.jit import Array, compiled, derive_seed, kernel
from rlrun.nets.network import Feed, Network, together
from rlrun.nets.parameters import Block, Parameters
from rlrun.nets.passes import Passes
from rlrun.nets.shape import Shape
from rlrun.settings import setting


@dataclass
class ActorSettings(LearnerSettings):
    exports = True
    has_critic: ClassVar[bool] = False
    """The last output of its last network is the state's value."""

    noise: float = setting(0.5, "Continuous actions: their first deviation, in half-widths of the bounds.", above=0)
    noise_correlation: float = setting(0.0, "Continuous actions: of one step's noise with the next.", least=0, below=1)

    def actor_shape(self, supplies: Supplies, more_outputs: int = 0) -> Shape:
        spaces = supplies.batch.spaces
        return supplies.shape((spaces.choices or spaces.action.size) + more_outputs, name="actor", listed=spaces.listed)

    def shapes(self, supplies: Supplies) -> list[Shape]:
        return [self.actor_shape(supplies)]

    def blocks(self, supplies: Supplies, shapes: list[Shape]) -> dict[str, Block]:
        """Weights keep the signal's variance, and the actor's last layer is small, so that it starts out even."""
        blocks = super().blocks(supplies, shapes)
        for name, block in blocks.items():
            usual = name.endswith("weight") * (1 if "_memory_" in name else math.sqrt(2))
            gain = {"actor_out.weight": 0.01, "critic_out.weight": 1}.get(name, usual)
            blocks[name] = block if name.endswith("table") else replace(block, spread=gain * math.sqrt(3 / block.rows))
        space = supplies.batch.spaces.action
        return blocks | ({"log_std": Block(1, space.size, math.log(self.noise))} if space.kind == "continuous" else {})

    def networks(self, supplies: Supplies, parameters: Parameters, feed: Feed) -> "Networks":
        networks = [Network(shape, parameters, feed) for shape in self.shapes(supplies)]
        return Networks(networks[0], networks[-1], together(*networks), self.shapes(supplies)[-1].outputs - 1)

    def acting(self, supplies: Supplies, parameters: Parameters) -> "Actor":
        batch, seed = supplies.batch, derive_seed(supplies.seed, "exploration")
        lookout = Lookout(batch, supplies.encoder, self.memory_width(supplies))
        head: Head = (
            ContinuousHead(batch, parameters, self.noise_correlation, seed)
            if batch.spaces.action.kind == "continuous"
            else DiscreteHead(batch, lookout.legal, seed)
        )
        return Actor(
            batch, lookout, self.networks(supplies.in_float32(), parameters, lookout.feed), head, self.has_critic
        )

    def exploring(self, supplies: Supplies, parameters: Parameters) -> Agent:
        return Sampling(self.acting(supplies, parameters))


@compiled
@dataclass
class Networks:
    actor: Network
    critic: Network
    both: Passes
    value_column: int


@compiled
@dataclass
class Actor(Agent):
    batch: Batch
    lookout: Lookout
    networks: Networks
    head: Head
    has_critic: bool

    @kernel
    def look(self) -> int:
        rows = self.lookout.gather(self.batch.asks)
        if self.lookout.memory.width:  # A critic with a memory must see every step too.
            self.networks.both.forward(rows)
        else:
            self.networks.actor.forward(rows)
        self.lookout.remember(rows)
        return rows

    def remembers(self) -> Memory:
        return self.lookout.memory

    @kernel
    def act(self) -> None:
        for row in range(self.look()):
            self.head.exploit(self.lookout.envs[row], self.networks.actor.outputs[row])
        self.head.to_task()

    @kernel
    def explore(self) -> int:
        """Draw the actions, and leave them in the head's units. Returns the number of rows."""
        rows = self.look()
        self.head.distribution.prepare(self.networks.actor.outputs, self.lookout.legal, rows)
        for row in range(rows):
            self.head.explore(self.lookout.envs[row], row)
        return rows

    def estimate(self) -> Array | None:
        if not self.has_critic:
            return None
        self.act()
        self.networks.critic.forward(self.batch.size)
        return self.networks.critic.outputs[:, self.networks.value_column]


@compiled
@dataclass
class Sampling(Agent):
    actor: Actor

    @kernel
    def act(self) -> None:
        self.actor.explore()
        self.actor.head.to_task()
