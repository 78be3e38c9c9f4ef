from dataclasses import dataclass

from rlrun.jit import Random, compiled
from rlrun.replay.store import Picks, StoreSettings


@dataclass
class Settings(StoreSettings):
    """Draws every stored transition equally often."""

    def sampler(self, batch_size: int, seed: int, horizon: int) -> "Uniform":
        return Uniform(Random(seed))


@compiled
@dataclass
class Uniform:
    random: Random

    def admit(self, row: int) -> None:
        pass

    def draw(self, picks: Picks, filled: int, step: int) -> None:
        for i in range(len(picks.rows)):
            picks.rows[i], picks.weight[i] = self.random.below(filled), 1

    def reprioritize(self, picks: Picks) -> None:
        pass
