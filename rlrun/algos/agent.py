"""What an algorithm is given, and what the loop and the run directory ask of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, get_args

from rlrun.contract import Batch, Encoder
from rlrun.contract.images import Image
from rlrun.contract.knowledge import Knowledge
from rlrun.contract.memory import Memory
from rlrun.contract.spaces import SpaceKind
from rlrun.errors import BadInput
from rlrun.jit import Array, derive_seed, kernel, saved_state
from rlrun.jit.parts import parts_within
from rlrun.jit.team import Team
from rlrun.linear import basis as bases
from rlrun.nets import mlp
from rlrun.nets.optimizers import OptimizerSettings
from rlrun.nets.parameters import Block, Parameters
from rlrun.nets.shape import Shape
from rlrun.replay.store import StoreSettings
from rlrun.settings import fields_of, setting

if TYPE_CHECKING:
    from rlrun.demos.transitions import Transitions

Weights = Mapping[str, Array]
CONTINUOUS_ONLY = "noise", "noise_correlation"


@dataclass(frozen=True)
class Supplies:
    batch: Batch
    encoder: Encoder
    reward_scale: Array  # One number, by which stores multiply the rewards that are read.
    net: mlp.Settings
    replay: StoreSettings
    seed: int
    horizon: int  # The steps that schedules span.
    origin: Path  # Where relative paths start.
    team: Team = field(default_factory=Team)
    images: tuple[Image, ...] = ()  # Among the encoder's outputs, for the network to convolve.
    basis: bases.Settings = field(default_factory=bases.Settings)
    others: Mapping[str, Callable[[Batch], "Agent"]] = field(default_factory=dict)  # Greedy, for each of `runs`.
    # Only a learner has these two, since a stored policy is loaded without its task.
    knowledge: Knowledge = field(default_factory=Knowledge)
    demos: "Transitions | None" = None

    def shape(self, outputs: int, extra_inputs: int = 0, **options: Any) -> Shape:
        seen: dict[str, Any] = {"images": self.images, "reading": self.batch.spaces.reading}
        return Shape(self.net, self.encoder.width + extra_inputs, outputs, **seen | options)

    def in_float32(self) -> "Supplies":
        """Policies act on the float32 weights, so a stored one is the same policy on any CPU."""
        return replace(self, net=replace(self.net, precision="float32"))


@dataclass(frozen=True)
class Need:
    """Memory that an algorithm will take, and the settings to blame for it."""

    keys: str
    size: int
    saved: float = 0.0
    """The share of it that a checkpoint holds by the end of the run."""


class Agent(ABC):
    """Chooses actions, and may learn from them. The defaults are those of one that does not learn."""

    @abstractmethod
    def act(self) -> None:
        """Write an action for each row of the batch that asks for one."""

    @kernel
    def observe(self) -> None:
        """Take in the rows that complete a transition."""

    @kernel
    def wants_update(self) -> bool:
        return False

    @kernel
    def update(self) -> bool:
        """Learn from one minibatch. Returns false if the numbers are no longer finite."""
        return True

    def estimate(self) -> Array | None:
        """The return that it expects from each row of the batch, in the units of scaled rewards."""
        return None

    def remembers(self) -> Memory | None:
        return None

    def weights(self) -> Weights:
        """Copies of all that the greedy policy needs."""
        return {}

    def metrics(self) -> dict[str, float]:
        """A row's worth, always with the same names. Means cover the updates since the last call."""
        return {"updates": 0, "lr": float("nan")}

    def why_inexact(self) -> str | None:
        return None


class Wrapper(Agent):
    """Leaves to a learner whatever a subclass does not change."""

    learner: Agent

    @kernel
    def act(self) -> None:
        self.learner.act()

    @kernel
    def observe(self) -> None:
        self.learner.observe()

    @kernel
    def wants_update(self) -> bool:
        return self.learner.wants_update()

    def weights(self) -> Weights:
        return self.learner.weights()


@dataclass
class AlgorithmSettings(ABC):
    """Its class variables declare what it combines with, for config/combinations.py to refuse by and to show."""

    actions: ClassVar[tuple[SpaceKind, ...]] = get_args(SpaceKind)
    uses: ClassVar[tuple[str, ...]] = ()
    """Which of the sections `net`, `basis`, `replay` and `normalize` it reads."""
    trainers: ClassVar[tuple[str, ...]] = ("sync",)
    takes_unbounded: ClassVar[bool] = True
    """Continuous actions without finite bounds."""
    takes_masks: ClassVar[bool] = True
    takes_lists: ClassVar[bool] = True
    takes_memory: ClassVar[bool] = False
    exports: ClassVar[bool] = False
    """Its greedy action is the best legal output of its first network, or else a continuous one, as ONNX has it."""
    imitates: ClassVar[bool] = False
    """It learns from `demos` itself."""
    clones: ClassVar[bool] = False
    """Its first network is an actor, and its learner has `actor_parameters`."""
    takes_signals: ClassVar[bool] = False
    """Its learner has a store, in whose rows rewards can be mixed."""
    takes_prefill: ClassVar[bool] = False
    """That store is for replay, and can begin with demonstrations."""
    takes_weights: ClassVar[bool] = False
    """It can go on from another run's, through `check_start` and `start_from`."""

    @abstractmethod
    def learner(self, supplies: Supplies) -> Agent: ...

    def actor(self, supplies: Supplies, weights: Weights) -> Agent:
        """The greedy policy of a learner that had these weights."""
        return self.learner(supplies)

    def check(self, supplies: Supplies) -> None:
        """Refuse a task that it cannot take."""

    def check_start(self, supplies: Supplies, weights: Weights) -> None:
        """Refuse another run's weights if they do not fit."""

    def start_from(self, learner: Agent, weights: Weights) -> None:
        """Give them to a new learner."""

    def period(self, width: int) -> int:
        """A run's length is a multiple of this."""
        return width

    def needs(self, supplies: Supplies, steps: int) -> list[Need]:
        return []

    def input_hashes(self, origin: Path) -> dict[str, str]:
        """A hash of each of the user's files that it reads, by the setting that names it."""
        return {}

    def runs(self) -> dict[str, str]:
        """The other runs whose policies it needs, by the setting that names each."""
        return {}

    def value_error(self, supplies: Supplies) -> Callable[[Weights], float] | None:
        """How far a learner's values are from the true ones, if that is to be its score. Lower is better."""
        return None


@dataclass
class LearnerSettings(OptimizerSettings, AlgorithmSettings):
    """Of an algorithm that trains networks."""

    uses: ClassVar[tuple[str, ...]] = "net", "normalize"
    takes_weights = True
    squashes: ClassVar[bool] = False
    """A continuous action is the tanh of its network's output."""

    def check(self, supplies: Supplies) -> None:
        supplies.net.check_cpu()
        if supplies.batch.spaces.action.kind != "continuous":
            for name, declared in fields_of(type(self)).items():
                if name in CONTINUOUS_ONLY and getattr(self, name) != declared.default:
                    raise BadInput(f"algo.{name} has an effect only on continuous actions. Leave it out.")

    def check_start(self, supplies: Supplies, weights: Weights) -> None:
        """The policy's own network must be there. Another, such as a critic after `bc`, may start afresh."""
        shapes = self.shapes(supplies)
        for name, block in self.blocks(supplies, shapes).items():
            if name not in weights and name in shapes[0].blocks:
                raise BadInput(f"it has no weights {name}, since its algo has other networks.")
            if name in weights and (shape := list(weights[name].shape)) != [block.rows, block.columns]:
                raise BadInput(f"its weights {name} are {shape}, not {[block.rows, block.columns]}.")
        if saved_state({"encoder": supplies.encoder}).keys() != {key for key in weights if key.startswith("encoder")}:
            raise BadInput("it scales observations in another way. Give normalize.obs and pipeline.scale as it did.")

    def start_from(self, learner: Agent, weights: Weights) -> None:
        """Target networks get them too."""
        for parameters in parts_within(learner, Parameters):
            parameters.load({**parameters.named, **weights})

    @abstractmethod
    def shapes(self, supplies: Supplies) -> list[Shape]:
        """Its networks, each under a name of its own."""

    @abstractmethod
    def rows(self, supplies: Supplies) -> int:
        """In a gradient step."""

    @abstractmethod
    def acting(self, supplies: Supplies, parameters: Parameters) -> Agent:
        """The greedy policy on these parameters."""

    def exploring(self, supplies: Supplies, parameters: Parameters) -> Agent:
        """The same as it acts in training."""
        return self.acting(supplies, parameters)

    def memory_width(self, supplies: Supplies) -> int:
        return sum(shape.memory_width for shape in self.shapes(supplies))

    def blocks(self, supplies: Supplies, shapes: list[Shape]) -> dict[str, Block]:
        return {name: block for shape in shapes for name, block in shape.blocks.items()}

    def fresh_parameters(self, supplies: Supplies, shapes: list[Shape] | None = None) -> Parameters:
        """Of all its networks, or of some. The same networks get the same values each time."""
        parameters = Parameters(self.blocks(supplies, shapes or self.shapes(supplies)), supplies.team)
        parameters.initialize(derive_seed(supplies.seed, "weights" + (next(iter(parameters.blocks)) if shapes else "")))
        return parameters

    def actor(self, supplies: Supplies, weights: Weights) -> Agent:
        parameters = Parameters(self.blocks(supplies, self.shapes(supplies)))
        parameters.load(weights)
        return self.acting(supplies, parameters)

    def needs(self, supplies: Supplies, steps: int) -> list[Need]:
        shapes, width = self.shapes(supplies), supplies.batch.size
        row_bytes = sum(shape.row_bytes for shape in shapes)
        return [
            # Online and target weights, two moments, and the last and best policies are saved. The rest are copies.
            Need("net.hidden", 10 * sum(shape.parameter_bytes for shape in shapes), saved=0.7),
            Need("the rows in a gradient step or net.hidden", 2 * self.rows(supplies) * row_bytes),
            Need("env.num_envs or net.hidden", width * row_bytes // 2),
        ]


@dataclass
class ReturnSettings(LearnerSettings):
    """Of one that learns from rewards."""

    gamma: float = setting(0.99, "The discount.", least=0, most=1)
