"""What `sac` and `td3` share: an actor, critics of its actions, and a replay store."""

import math
from dataclasses import dataclass
from typing import ClassVar

from rlrun.algos.agent import Agent, Supplies, Weights
from rlrun.algos.continuous import ActionUnits
from rlrun.algos.critics import Critics
from rlrun.algos.off_policy import Cadence, OffPolicySettings, ReplayLearner
from rlrun.algos.policy_heads import DiscreteHead, look
from rlrun.contract import Batch, Encoder
from rlrun.contract.memory import Memory
from rlrun.errors import BadInput
from rlrun.jit import Array, compiled, derive_seed, f32, inline, kernel, zeros
from rlrun.jit.maths import tanh
from rlrun.jit.product import padded_rows, transpose
from rlrun.nets.network import Feed, Network
from rlrun.nets.optimizers import Optimizer
from rlrun.nets.parameters import Follower, Parameters
from rlrun.nets.shape import Shape
from rlrun.settings import redefault, setting


@dataclass
class ActorQSettings(OffPolicySettings):
    outputs_an_action: ClassVar[int]
    takes_memory, squashes, clones = False, True, True

    batch_size: int = redefault(OffPolicySettings, "batch_size", 128)
    target_every: int = redefault(OffPolicySettings, "target_every", 1)
    tau: float = redefault(OffPolicySettings, "tau", 0.005)
    max_grad_norm: float | None = redefault(OffPolicySettings, "max_grad_norm", None)
    critics: int = setting(2, "With 2, targets take the lower of their values.", least=1, most=2)
    noise_correlation: float = setting(0.0, "Continuous actions: of one step's noise with the next.", least=0, below=1)

    def check(self, supplies: Supplies) -> None:
        super().check(supplies)
        if supplies.batch.spaces.listed:
            raise BadInput("This algo cannot take a task that lists its legal actions. Use algo=ppo or dqn.")
        if supplies.batch.spaces.action.kind == "continuous" and not ActionUnits(supplies.batch).all_bounded:
            raise BadInput("This algo needs finite bounds on the task's actions. Give it some, or use algo=ppo.")

    def shapes(self, supplies: Supplies) -> list[Shape]:
        """The actor, and then the critics."""
        space = supplies.batch.spaces.action
        choices, names = int(space.counts.sum()), ["critic_a", "critic_b"][: self.critics]
        if choices:
            return [supplies.shape(choices, name=name) for name in ("actor", *names)]
        critics = [supplies.shape(1, space.size, name=name, passes_back=True) for name in names]
        return [supplies.shape(self.outputs_an_action * space.size, name="actor"), *critics]

    def acting(self, supplies: Supplies, parameters: Parameters) -> Agent:
        return self.greedy(supplies, parameters, parameters)

    def greedy(self, supplies: Supplies, actor: Parameters, critic: Parameters) -> "SquashedActor | SoftmaxActor":
        batch, encoder, (shape, *critic_shapes) = supplies.batch, supplies.encoder, self.shapes(supplies.in_float32())
        network = Network(shape, actor, Feed(padded_rows(batch.size, encoder.width)))
        critics = Critics(critic_shapes, critic, batch.size, encoder.width)
        if batch.spaces.action.kind == "continuous":
            return SquashedActor(batch, encoder, network, critics, ActionUnits(batch), zeros(batch.action.T.shape))
        return SoftmaxActor(
            batch,
            encoder,
            network,
            critics,
            DiscreteHead(batch, batch.legal, derive_seed(supplies.seed, "exploration")),
        )


@compiled
@dataclass
class SquashedActor(Agent):
    """The greedy action is the tanh of the first outputs."""

    batch: Batch
    encoder: Encoder
    actor: Network
    critics: Critics
    units: ActionUnits
    chosen: Array

    @kernel
    def choose(self) -> None:
        look(self.batch, self.encoder, self.actor)
        squash(self.chosen, self.actor.outputs)

    @kernel
    def act(self) -> None:
        self.choose()
        put_actions(self.batch, self.chosen)
        self.units.to_task()

    def estimate(self) -> Array:
        self.choose()
        self.critics.evaluate(self.actor.inputs, self.chosen)
        return self.critics.first.outputs[:, 0].clip(max=self.critics.second.outputs[:, 0])


@kernel
def squash(chosen: Array, outputs: Array) -> None:
    """From an actor's outputs to its greedy actions, as [action, row]."""
    transpose(chosen, 0, outputs, 0, len(chosen))
    for i in range(len(chosen)):
        for row in range(chosen.shape[1]):
            chosen[i, row] = tanh(chosen[i, row])


@inline
def put_actions(batch: Batch, chosen: Array) -> None:
    for env in range(batch.size):
        for i in range(len(chosen) if batch.asks[env] else 0):
            batch.action[env, i] = chosen[i, env]


@compiled
@dataclass
class SoftmaxActor(Agent):
    batch: Batch
    encoder: Encoder
    actor: Network
    critics: Critics
    head: DiscreteHead

    @kernel
    def act(self) -> None:
        look(self.batch, self.encoder, self.actor)
        outputs = self.actor.outputs
        for env in range(self.batch.size):
            if self.batch.asks[env]:
                self.head.exploit(env, outputs[env])

    def estimate(self) -> Array:
        self.act()
        self.critics.evaluate(self.actor.inputs, zeros((0, 0)))
        lower = self.critics.first.outputs.clip(max=self.critics.second.outputs)
        return lower[range(self.batch.size), self.batch.action[:, 0]]


class ActorQ(ReplayLearner):
    """The fields and steps that are the same in each of them."""

    tau: float
    learning_starts: int
    actor: Network
    critics: Critics
    target: Critics
    follower: Follower
    actor_optimizer: Optimizer
    critic_optimizer: Optimizer
    taken: Array

    def __init__(self, settings: ActorQSettings, supplies: Supplies) -> None:
        self.batch, self.cadence = supplies.batch, Cadence(settings)
        self.replay = settings.store(supplies, Memory(supplies.batch))
        self.tau, self.learning_starts = settings.tau, settings.learning_starts
        actor_shape, *critic_shapes = settings.shapes(supplies)
        actor = settings.fresh_parameters(supplies, [actor_shape])
        online, lagging = (settings.fresh_parameters(supplies, critic_shapes) for _ in range(2))
        self.actor, sizes = (
            Network(actor_shape, actor, Feed(self.replay.drawn.obs)),
            (settings.batch_size, supplies.encoder.width),
        )
        self.critics, self.target = Critics(critic_shapes, online, *sizes), Critics(critic_shapes, lagging, *sizes)
        self.follower = Follower(lagging, online)
        self.actor_optimizer, self.critic_optimizer = (
            Optimizer(settings, each, supplies.horizon) for each in (actor, online)
        )
        continuous = self.batch.spaces.action.kind == "continuous"
        self.taken = zeros((self.batch.action.shape[1] * continuous, settings.batch_size))

    def warms_up(self) -> bool:
        return self.batch.steps < self.learning_starts

    def fit_critics(self) -> tuple[float, float]:
        """One step toward `critics.targets`. Returns the loss and the gradient's norm."""
        sample = self.replay.drawn
        transpose(self.taken, 0, sample.action, 0, len(self.taken))
        self.critics.evaluate(sample.obs, self.taken)
        loss = self.critics.regress(sample)
        self.replay.reprioritize()
        return loss * 1.0, self.critic_optimizer.step(self.cadence.due_at)

    def actor_parameters(self) -> Parameters:
        return self.actor.parameters

    def weights(self) -> Weights:
        return self.actor.parameters.export() | self.critics.first.parameters.export()


@inline
def uniform_from_normal(z: float) -> float:
    """Uniform in (-1, 1), and as slow to drift as the noise that it is made from."""
    return f32(math.erf(z * math.sqrt(0.5)))
