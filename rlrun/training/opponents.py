"""The players that `opponent`, `eval.opponent` and `--opponent` can name, and their place at a table."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path

from rlrun.algos import scripted
from rlrun.algos.agent import LearnerSettings, Need, Supplies
from rlrun.algos.random import RandomAgent
from rlrun.config.schema import Config
from rlrun.contract import Batch, Encoder, Spaces
from rlrun.contract.game import GameBatch
from rlrun.envs.pool import OpenedTask, Opponent, Pool
from rlrun.errors import BadInput, suggest
from rlrun.games.league import League
from rlrun.games.table import SelfPlay, Table
from rlrun.jit import derive_seed
from rlrun.paths import found_from
from rlrun.training.actors import OtherRun, supplies_for

SELF, HUMAN = "self", "human"


@dataclass(frozen=True)
class Rival:
    seat: Opponent
    digest: str | None = None  # Of the files behind it.

    def table(self, pool: Pool, opening: tuple[int, int]) -> Table:
        assert isinstance(pool.batch, GameBatch)
        return Table(pool.batch, opening, functools.partial(self.seat, pool))


def find_rival(name: str, key: str, task: OpenedTask, origin: Path) -> Rival:
    named = {"random": lambda _, batch: RandomAgent(batch), **task.opponents}
    if name in named:
        return Rival(named[name])
    if found_from(origin, name).exists():
        run = OtherRun.find(name, key, origin, task.spaces)
        reading = Spaces.from_json(run.manifest["spaces"]).reading
        return Rival(lambda _, batch: run.actor(batch.read_as(reading)), run.digest)
    if ":" in name:
        function, digest = scripted.find(name, key, origin)
        return Rival(lambda _, batch: scripted.Scripted(batch, function, key), digest)
    if name in (SELF, HUMAN):
        raise BadInput(f"{key}={name} is only for {'training' if name == SELF else 'rlrun eval --opponent'}.")
    advice = suggest(name, [each for each in named if "-" not in each or "-" in name])
    raise BadInput(f"{key}={name} is not an opponent in this game, a run's directory or file.py:function. {advice}")


def find_judge(config: Config, task: OpenedTask, origin: Path) -> Rival | None:
    if task.spaces.seats > 1:
        return find_rival(config.eval.opponent, "eval.opponent", task, origin)
    for key in config.game_keys():
        raise BadInput(f"{key} {config.why_no_game()}")
    return None


class Company:
    """Whom a learner trains against."""

    def __init__(self, config: Config, task: OpenedTask, origin: Path) -> None:
        self.config, self.origin, name = config, origin, config.run.opponent
        self.rival = None if name == SELF else find_rival(name, "opponent", task, origin)

    def table(self, pool: Pool, encoder: Encoder) -> Table:
        config, game, opening = self.config, pool.batch, (0, self.config.run.opening)
        assert isinstance(game, GameBatch)
        if self.rival:
            return self.rival.table(pool, opening)
        if not isinstance(config.algo, LearnerSettings):
            return Table(game, opening, None)

        def supplies(batch: Batch, place: int) -> Supplies:
            seed = derive_seed(config.run.seed, f"snapshot {place}")
            return replace(supplies_for(config, batch, self.origin), seed=seed)

        settings = config.self_play
        every = max(1, config.horizon // 50) if settings.every == "auto" else settings.every
        return SelfPlay(game, opening, League(settings.window, settings.latest), every, config.algo, encoder, supplies)

    def needs(self, supplies: Supplies) -> list[Need]:
        algo, batch = self.config.algo, supplies.batch
        if self.rival or not isinstance(algo, LearnerSettings):
            return []
        each = sum(2 * shape.parameter_bytes + batch.size * shape.row_bytes for shape in algo.shapes(supplies))
        each += Batch.bytes_needed(batch.spaces, batch.size)
        return [Need("self_play.window, env.num_envs or net.hidden", self.config.self_play.window * each, saved=0.3)]
