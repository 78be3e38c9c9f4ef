from dataclasses import dataclass
from typing import Literal

from rlrun.contract.knowledge import Model, Outcome
from rlrun.envs.tasks.finite import Finite, moved
from rlrun.errors import BadInput
from rlrun.jit import compiled
from rlrun.settings import setting

MAPS = {
    "4x4": ["SFFF", "FHFH", "FFFH", "HFFG"],
    "8x8": ["SFFFFFFF", "FFFFFFFF", "FFFHFFFF", "FFFFFHFF", "FFFHFFFF", "FHHFFFHF", "FHFFHFHF", "FFFHFFFG"],
}
MOVES = (0, -1), (1, 0), (0, 1), (-1, 0)
MOST_TILES = 4096


@compiled
@dataclass
class FrozenLake(Finite):
    """Cross slippery ice to the goal, without falling into a hole."""

    map_name: Literal["4x4", "8x8"] = setting("4x4", "One of Gymnasium's two maps.")
    desc: list[str] | None = setting(None, "Another map, as rows of S (start), F (ice), H (hole) and G (goal).")
    is_slippery: bool = setting(True, "A step can go to either side.")
    success_rate: float = setting(1 / 3, "The chance that a slippery step goes ahead.", least=0, most=1)
    reward_schedule: list[float] = setting([1.0, 0.0, 0.0], "The pay for reaching the goal, a hole, and ice.")

    max_steps = 100

    def __post_init__(self) -> None:
        self.letters = letters = "".join(self.tiles())
        if len({*map(len, self.tiles())}) != 1 or "S" not in letters or {*letters} - {*"SFHG"}:
            raise BadInput("env.params.desc must be rows of one length, of the letters S, F, H and G, with an S.")
        if len(letters) > MOST_TILES:
            raise BadInput(f"env.params.desc has {len(letters):,} tiles, and can have {MOST_TILES:,}.")
        if len(self.reward_schedule) != 3:
            raise BadInput("env.params.reward_schedule must be three numbers: for the goal, a hole, and ice.")
        self.follow(Model.of([letter == "S" for letter in letters], len(MOVES), self._outcomes))

    def _outcomes(self, state: int, action: int) -> list[Outcome]:
        if self.letters[state] in "GH":
            return [(1, state, 0, True)]
        aside, outcomes = (1 - self.success_rate) / 2, []
        for turn, chance in ({-1: aside, 0: self.success_rate, 1: aside} if self.is_slippery else {0: 1.0}).items():
            to = moved(self.tiles(), state, *MOVES[(action + turn) % 4])
            reward = self.reward_schedule[{"G": 0, "H": 1}.get(self.letters[to], 2)]
            outcomes.append((chance, to, reward, self.letters[to] in "GH"))
        return outcomes

    def tiles(self) -> list[str]:
        return MAPS[self.map_name] if self.desc is None else self.desc
