from dataclasses import dataclass

from rlrun.jit import Random, compiled
from rlrun.replay.store import Sample, StoreSettings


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

    def draw(self, sample: Sample, filled: int, step: int) -> None:
        for i in range(len(sample.rows)):
            sample.rows[i] = self.random.below(filled)

    def reprioritize(self, sample: Sample) -> None:
        pass
