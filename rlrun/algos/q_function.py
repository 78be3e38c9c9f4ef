"""A network of action values, and the policies that act on them."""

from dataclasses import dataclass

from rlrun.algos.agent import Agent, ReturnSettings, Supplies
from rlrun.algos.choices import best_choice, random_choice
from rlrun.algos.lookout import Lookout
from rlrun.contract import Batch
from rlrun.contract.memory import Memory
from rlrun.jit import Array, Random, compiled, derive_seed, f32, kernel, zeros
from rlrun.jit.maths import total
from rlrun.jit.schedule import Schedule
from rlrun.nets.network import Feed, Network
from rlrun.nets.parameters import Parameters
from rlrun.nets.shape import Shape
from rlrun.settings import setting


@dataclass
class QSettings(ReturnSettings):
    actions = ("discrete",)
    exports = True

    dueling: bool = setting(False, "Split the last hidden layer into a value stream and an advantage stream.")
    epsilon: float = setting(1.0, "The chance of a random action at the start.", least=0, most=1)
    epsilon_end: float = setting(0.05, "The same once it has fallen.", least=0, most=1)
    epsilon_fraction: float = setting(0.2, "The share of the run over which it falls.", least=0, most=1)

    @property
    def atoms(self) -> int:
        """Outputs for each action."""
        return 1

    def shapes(self, supplies: Supplies) -> list[Shape]:
        spaces, streams = supplies.batch.spaces, self.atoms if self.dueling else 0
        listed = spaces.listed and self.atoms == 1
        return [supplies.shape(spaces.choices * self.atoms, value_outputs=streams, listed=listed)]

    def q_function(self, supplies: Supplies, parameters: Parameters, feed: Feed) -> "QFunction":
        network = Network(self.shapes(supplies)[0], parameters, feed)
        return QFunction(network, supplies.batch.spaces.choices, self.atoms)

    def acting(self, supplies: Supplies, parameters: Parameters) -> "Greedy":
        lookout = Lookout(supplies.batch, supplies.encoder, self.memory_width(supplies))
        return Greedy(lookout, self.q_function(supplies.in_float32(), parameters, lookout.feed))

    def exploring(self, supplies: Supplies, parameters: Parameters) -> Agent:
        return EpsilonGreedy(self, supplies, parameters)


@compiled
class QFunction:
    """Each action has `atoms` adjacent outputs, whose mean is its value."""

    network: Network
    actions: int
    atoms: int
    values: Array

    def __init__(self, network: Network, actions: int, atoms: int) -> None:
        self.network, self.actions, self.atoms = network, actions, atoms
        self.values = network.outputs if atoms == 1 else zeros((len(network.inputs), actions))

    @kernel
    def evaluate(self, rows: int) -> None:
        self.network.forward(rows)
        atoms = self.atoms
        for row in range(rows if atoms > 1 else 0):
            for action in range(self.actions):
                self.values[row, action] = total(self.network.outputs[row, action * atoms :][:atoms]) / f32(atoms)

    def best(self, row: int, legal: Array) -> int:
        return best_choice(self.values[row], self.actions, legal)


@compiled
class Greedy(Agent):
    batch: Batch
    lookout: Lookout
    q: QFunction
    values: Array

    def __init__(self, lookout: Lookout, q: QFunction) -> None:
        self.batch, self.lookout, self.q, self.values = lookout.batch, lookout, q, zeros(lookout.batch.size)

    def remembers(self) -> Memory:
        return self.lookout.memory

    def estimate(self) -> Array:
        self.act()
        return self.values

    @kernel
    def act(self) -> None:
        self.choose(self.batch.asks)

    @kernel
    def choose(self, wanted: Array) -> None:
        """Act in the rows marked in `wanted`. Only they go through the network, unless it must remember the others."""
        batch, lookout = self.batch, self.lookout
        rows = lookout.gather(batch.asks if lookout.memory.width else wanted)
        self.q.evaluate(rows)
        lookout.remember(rows)
        for row in range(rows):
            env = lookout.envs[row]
            if wanted[env]:
                action = self.q.best(row, batch.legal[env])
                batch.action[env, 0], self.values[env] = action, self.q.values[row, action]


@compiled
class EpsilonGreedy(Agent):
    batch: Batch
    greedy: Greedy
    exploits: Array
    epsilon: Schedule
    random: Random

    def __init__(self, settings: QSettings, supplies: Supplies, parameters: Parameters) -> None:
        self.batch, self.greedy = supplies.batch, settings.acting(supplies, parameters)
        self.exploits, self.random = zeros(self.batch.size, bool), Random(derive_seed(supplies.seed, "exploration"))
        self.epsilon = Schedule(settings.epsilon, settings.epsilon_end, settings.epsilon_fraction * supplies.horizon)

    @kernel
    def act(self) -> None:
        batch, epsilon = self.batch, self.epsilon.at(self.batch.steps)
        for env in range(batch.size):
            self.exploits[env] = batch.asks[env] and self.random.random() >= epsilon
            if batch.asks[env] and not self.exploits[env]:
                batch.action[env, 0] = random_choice(self.random, self.greedy.q.actions, batch.legal[env])
        self.greedy.choose(self.exploits)

    def metrics(self) -> dict[str, float]:
        return {"epsilon": self.epsilon.at(self.batch.steps)}
