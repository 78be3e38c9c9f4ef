"""`algo=bc`: behavioural cloning (Pomerleau, 1989)."""

from dataclasses import dataclass

from rlrun.algos.actor import Actor, ActorSettings
from rlrun.algos.agent import Agent, Supplies, Weights
from rlrun.algos.cloning import Cloning
from rlrun.contract import Batch
from rlrun.errors import BadInput
from rlrun.jit import Saved, compiled, kernel
from rlrun.settings import redefault, setting


@dataclass
class Settings(ActorSettings):
    """Learns the actions of `demos`. It plays meanwhile, only to show how it is doing."""

    imitates = True

    lr_end: float | None = redefault(ActorSettings, "lr_end", 0.0)
    batch_size: int = setting(128, "Rows in a gradient step.", least=1, most=2**24)
    updates: int = setting(1, "Gradient steps for each transition played.", least=1, most=10**6)

    def check(self, supplies: Supplies) -> None:
        super().check(supplies)
        if not supplies.demos:
            raise BadInput("algo=bc needs demos=PATH: a run, recorded episodes, a Minari dataset or a table.")

    def rows(self, supplies: Supplies) -> int:
        return self.batch_size

    def learner(self, supplies: Supplies) -> Agent:
        return Clone(self, supplies)


@compiled
class Clone(Agent):
    batch: Batch
    acting: Actor
    cloning: Cloning
    each_step: int
    done: Saved[int]

    def __init__(self, settings: Settings, supplies: Supplies) -> None:
        parameters = settings.fresh_parameters(supplies)
        self.batch, self.acting = supplies.batch, settings.acting(supplies, parameters)
        self.cloning = Cloning(settings, supplies, parameters, settings, supplies.horizon, settings.batch_size)
        self.each_step, self.done = settings.updates, 0

    @kernel
    def act(self) -> None:
        self.acting.act()

    @kernel
    def wants_update(self) -> bool:
        return self.done < self.batch.steps * self.each_step

    @kernel
    def update(self) -> bool:
        self.done += 1
        return self.cloning.update(self.batch.steps)

    def weights(self) -> Weights:
        return self.cloning.actor.parameters.export()

    def metrics(self) -> dict[str, float]:
        return self.cloning.optimizer.metrics(self.batch.steps) | {"loss": self.cloning.tally.drain()["cloning_loss"]}
