"""Tasks that are a table of outcomes, which both plays them and gives their true values."""

from rlrun.contract import Space, Spaces
from rlrun.contract.knowledge import Knowledge, Model
from rlrun.envs.task import Canvas, Task
from rlrun.jit import Array, Random, inline


@inline
def _drawn(chances: Array, random: Random) -> int:
    left, chosen = random.random(), 0
    for i in range(len(chances)):
        if chances[i] > 0:
            left, chosen = left - chances[i], i
            if left < 0:
                break
    return chosen


class Finite(Task):
    chances: Array
    next_states: Array
    rewards: Array
    terminates: Array
    starts: Array

    state_size = 2  # The state, and 1 more than the last action, for videos.

    def follow(self, model: Model) -> None:
        self.model, self.chances, self.next_states = model, model.chances, model.next_states
        self.rewards, self.terminates, self.starts = model.rewards, model.terminates, model.starts

    def spaces(self) -> Spaces:
        return Spaces(Space.discrete(len(self.starts)), Space.discrete(self.chances.shape[1]))

    def knowledge(self) -> Knowledge:
        return Knowledge(model=self.model)

    def reset(self, state: Array, random: Random) -> None:
        state[0] = _drawn(self.starts, random)

    def step(self, state: Array, action: int, random: Random) -> tuple[float, bool]:
        here = int(state[0])
        outcome = _drawn(self.chances[here, action], random)
        state[0], state[1] = self.next_states[here, action, outcome], action + 1
        return self.rewards[here, action, outcome], self.terminates[here, action, outcome]

    def observe(self, state: Array, obs: Array) -> None:
        obs[0] = state[0]

    def tiles(self) -> list[str]:
        """The states, row by row: G is a goal and H a hazard."""
        return ["F" * len(self.starts)]

    def draw(self, state: Array, canvas: Canvas) -> None:
        rows = self.tiles()
        width, side = len(rows[0]), 1.7 / max(len(rows), len(rows[0]))
        for place, letter in enumerate("".join(rows)):
            centre = (place % width - (width - 1) / 2) * side, ((len(rows) - 1) / 2 - place // width) * side
            canvas.box(centre, 0.94 * side, 0.94 * side, {"G": "gold", "H": "dimgrey"}.get(letter, "gainsboro"))
            if place == state[0]:
                canvas.disc(centre, side / 3, "steelblue")
        actions = self.chances.shape[1]
        for action in range(actions):
            colour = "steelblue" if action + 1 == state[1] else "gainsboro"
            canvas.box(((action + 0.5) / actions - 0.5, -0.93), 0.8 / actions, 0.05, colour)


def moved(rows: list[str], state: int, down: int, right: int) -> int:
    """One step on a grid with walls around it."""
    row, column = divmod(state, len(rows[0]))
    return min(max(row + down, 0), len(rows) - 1) * len(rows[0]) + min(max(column + right, 0), len(rows[0]) - 1)
