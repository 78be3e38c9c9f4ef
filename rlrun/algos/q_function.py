"""A network of action values, and the policy that is greedy about them."""

from rlrun.algos.agent import Agent
from rlrun.algos.choices import best_choice
from rlrun.contract import Batch, Encoder
from rlrun.jit import Array, compiled, f32, kernel, zeros
from rlrun.jit.maths import total
from rlrun.jit.product import padded_rows
from rlrun.nets.mlp import Mlp
from rlrun.nets.network import Network
from rlrun.nets.parameters import Parameters


@compiled
class QFunction:
    """Each action has `atoms` adjacent outputs, whose mean is its value."""

    network: Network
    actions: int
    atoms: int
    values: Array

    def __init__(self, shape: Mlp, parameters: Parameters, inputs: Array, actions: int) -> None:
        self.network, self.actions, self.atoms = Network(shape, parameters, inputs), actions, shape.outputs // actions
        self.values = self.network.outputs if self.atoms == 1 else zeros((len(inputs), actions))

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
    encoder: Encoder
    q: QFunction
    values: Array

    def __init__(self, batch: Batch, encoder: Encoder, shape: Mlp, parameters: Parameters) -> None:
        self.batch, self.encoder, self.values = batch, encoder, zeros(batch.size)
        self.q = QFunction(
            shape, parameters, padded_rows(batch.size, encoder.width), int(batch.spaces.action.counts[0])
        )

    @kernel
    def act(self) -> None:
        self.choose(self.batch.asks)

    @kernel
    def choose(self, wanted: Array) -> None:
        """Act in the rows marked in `wanted`. Only they go through the network."""
        batch, rows = self.batch, 0
        for env in range(batch.size):
            if wanted[env]:
                self.encoder.encode(batch.obs[env], self.q.network.inputs[rows])
                rows += 1
        self.q.evaluate(rows)
        row = 0
        for env in range(batch.size):
            if wanted[env]:
                action = self.q.best(row, batch.legal[env])
                batch.action[env, 0], self.values[env] = action, self.q.values[row, action]
                row += 1
