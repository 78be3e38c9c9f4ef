import math
from dataclasses import dataclass

from rlrun.contract import Space, Spaces
from rlrun.contract.knowledge import Knowledge
from rlrun.envs.task import Canvas, Task
from rlrun.jit import Array, Random, compiled, inline
from rlrun.settings import setting

COUNTS = 6
"""Healthy and infected T cells, healthy and infected macrophages, free virus, and immune effectors."""
VIRUS, EFFECTORS = 4, 5
UNHEALTHY = 163573.0, 11945.0, 5.0, 46.0, 63919.0, 24.0
LONGEST_SUBSTEP = 0.005  # In days. An untreated relapse infects macrophages at a rate of some hundreds a day.
LEAST_COUNT = 1e-10


@inline
def _rates(counts: Array, first_drug: float, second_drug: float, rates: Array) -> None:
    """For each day, with the constants of Adams et al. (2004)."""
    cells, infected_cells, macrophages, infected_macrophages = counts[0], counts[1], counts[2], counts[3]
    virus, effectors, infected = counts[VIRUS], counts[EFFECTORS], infected_cells + infected_macrophages
    new_cells = (1 - first_drug) * 8e-7 * virus * cells
    new_macrophages = (1 - 0.34 * first_drug) * 1e-4 * virus * macrophages
    rates[0] = 1e4 - 0.01 * cells - new_cells
    rates[1] = new_cells - (0.7 + 1e-5 * effectors) * infected_cells
    rates[2] = 31.98 - 0.01 * macrophages - new_macrophages
    rates[3] = new_macrophages - (0.7 + 1e-5 * effectors) * infected_macrophages
    rates[4] = (1 - second_drug) * 100 * 0.7 * infected - 13 * virus - new_cells - new_macrophages
    rates[5] = 1 + (0.3 * infected / (infected + 100) - 0.25 * infected / (infected + 500) - 0.1) * effectors


@compiled
@dataclass
class HIVTreatment(Task):
    """Give neither drug, the first, the second or both, to build a patient's immune response (Ernst et al., 2006)."""

    days: float = setting(5.0, "In a step.", above=0, most=100)
    first_efficacy: float = setting(0.7, "Of the reverse transcriptase inhibitor.", least=0, most=1)
    second_efficacy: float = setting(0.3, "Of the protease inhibitor.", least=0, most=1)

    state_size = 4 * COUNTS  # The counts, and room to integrate them.
    max_steps = 200

    def spaces(self) -> Spaces:
        """It sees log10 of each count."""
        return Spaces(Space.box([-math.inf] * COUNTS, [math.inf] * COUNTS), Space.discrete(4))

    def knowledge(self) -> Knowledge:
        return Knowledge(low=[4.5, -1, 0, -1, 0, 1], high=[6, 5.5, 3.5, 2.5, 6.5, 5.6])

    def reset(self, state: Array, random: Random) -> None:
        for i in range(COUNTS):
            state[i] = UNHEALTHY[i]

    def step(self, state: Array, action: int, random: Random) -> tuple[float, bool]:
        first, second = self.first_efficacy * (action & 1), self.second_efficacy * (action >> 1)
        substeps = math.ceil(self.days / LONGEST_SUBSTEP)
        for _ in range(substeps):
            self._runge_kutta(state, first, second, self.days / substeps)
        return 1000 * state[EFFECTORS] - 0.1 * state[VIRUS] - 20000 * first * first - 2000 * second * second, False

    def _runge_kutta(self, state: Array, first: float, second: float, days: float) -> None:
        start, trial, rates = state[COUNTS:], state[2 * COUNTS :], state[3 * COUNTS :]
        for i in range(COUNTS):
            start[i] = trial[i] = state[i]
        for stage in range(4):
            _rates(trial, first, second, rates)
            for i in range(COUNTS):
                state[i] += days * rates[i] * (1 / 3 if 0 < stage < 3 else 1 / 6)
                trial[i] = start[i] + days * rates[i] * (0.5 if stage < 2 else 1.0)

    def observe(self, state: Array, obs: Array) -> None:
        for i in range(COUNTS):
            obs[i] = math.log10(max(state[i], LEAST_COUNT))

    def draw(self, state: Array, canvas: Canvas) -> None:
        for i, colour in enumerate(("steelblue", "salmon") * 2 + ("firebrick", "seagreen")):
            height = math.log10(max(state[i], 1)) / 4
            canvas.box((0.3 * i - 0.75, height / 2 - 0.9), 0.24, height, colour)
