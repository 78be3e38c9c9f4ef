"""Passes through networks, shared among a team's threads.

No sum is ever split: a thread takes whole rows of activations, or whole rows of a weight's gradient. So the results
are the same to the last bit however the work is divided.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from rlrun.jit import compiled, inline, kernel
from rlrun.jit.maths import clip
from rlrun.jit.team import Team, cut
from rlrun.jit.tile import ROWS
from rlrun.nets.layers import Layer

ROW_BLOCK = 72
"""Rows that go through all the layers together, so that they stay in the nearest cache."""
READY_FORWARD, FORWARD, READY_BACKWARD, BACKWARD, GATHER = (2**bit for bit in range(5))


@compiled
@dataclass
class Layers:
    """Those of one network."""

    members: tuple[Layer, ...]
    row_work: int  # Multiply-adds for a row.
    copies_weights: bool  # For the forward pass.
    grain: int  # Rows are divided at multiples of this, so that no sequence is.

    @kernel
    def run(self, phases: int, rows: int, low: float, high: float) -> None:
        """The work of these phases that lies between two fractions of the whole."""
        first, end, layers = cut(low, rows, self.grain), cut(high, rows, self.grain), self.members
        together = self.grain * max(ROW_BLOCK // self.grain, 4 * ROWS)
        for index in range(len(layers) if phases & READY_FORWARD else 0):
            layers[index].ready_forward(low, high)
        for block in range(first, end if phases & FORWARD else first, together):
            for index in range(len(layers)):
                layers[index].forward(block, min(block + together, end))
        for index in range(len(layers) if phases & READY_BACKWARD else 0):
            layers[index].ready_backward(low, high)
        for block in range(first, end if phases & BACKWARD else first, together):
            for index in range(len(layers) - 1, -1, -1):
                layers[index].backward(block, min(block + together, end))
        for index in range(len(layers) - 1 if phases & GATHER else -1, -1, -1):
            layers[index].gather(low, high)


@inline
def _fraction(part: int, parts: int, network: int, networks: int) -> float:
    """How far into one network a part begins, when the networks lie end to end."""
    return clip((part * networks - network * parts) / parts, 0.0, 1.0)


@compiled
class Passes:
    """Networks of the same number of rows that do not depend on each other, such as twin critics.

    A thread works on as few of them as it can, so that weights and activations seldom move between cores.
    """

    team: Team
    networks: tuple[Layers, ...]
    all_rows: int
    row_work: int
    copies_weights: bool
    rows: int
    phases: int

    def __init__(self, team: Team, networks: Iterable[Layers], rows: int) -> None:
        self.team, self.networks, self.all_rows, self.rows, self.phases = team, tuple(networks), rows, 0, 0
        self.row_work = sum(layers.row_work for layers in self.networks)
        self.copies_weights = any(layers.copies_weights for layers in self.networks)

    @kernel
    def forward(self, rows: int) -> None:
        """Compute the first rows of each network's `outputs`."""
        self._run(READY_FORWARD * self.copies_weights | FORWARD, rows)

    @kernel
    def backward(self) -> None:
        """Set the parameters' gradient from all rows of `output_gradient`, which it may overwrite."""
        self._run(READY_BACKWARD | BACKWARD | GATHER, self.all_rows)

    @kernel
    def backward_to_inputs(self) -> None:
        """The first half of `backward`. It fills `input_gradient` if the shape `passes_back`."""
        self._run(READY_BACKWARD | BACKWARD, self.all_rows)

    @kernel
    def _run(self, phases: int, rows: int) -> None:
        work, self.rows = rows * self.row_work, rows
        # Threads that have whole networks to themselves need not wait for each other between phases.
        apart = len(self.networks) % self.team.parts_for(work) == 0
        while phases:
            self.phases = phases if apart else phases & -phases
            self.team.share(self._run_part, work)
            phases -= self.phases

    @kernel
    def _run_part(self, part: int, parts: int) -> None:
        count = len(self.networks)
        for index in range(count):
            low, high = _fraction(part, parts, index, count), _fraction(part + 1, parts, index, count)
            if low < high:
                self.networks[index].run(self.phases, self.rows, low, high)
