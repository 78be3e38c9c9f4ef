"""`env=weiss`: the card game Weiss Schwarz, in weiss-sim's engine."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from rlrun.envs import pipeline as pipelines
from rlrun.envs.params import located
from rlrun.envs.pool import OpenedTask, RestartingSettings
from rlrun.errors import BadInput, require_extra
from rlrun.settings import build, setting

MOST_GAMES, TIME_LIMIT, LONGEST = 2**14, 2000, 20_000
SHAPING = "damage_reward", "level_reward", "board_reward", "no_progress_penalty"
HEURISTICS = "base", "aggressive", "control"


@dataclass
class Settings(RestartingSettings):
    """The card game Weiss Schwarz, for two seats."""

    default_task = "weiss"
    scales_obs = True

    workers: int = setting(0, "The engine's threads. 0 steps it in the run's own.", least=0, most=1024)

    def open(self, task: str, origin: Path, pipeline: pipelines.Settings) -> OpenedTask:
        require_extra("weiss_sim", "env=weiss", "weiss")
        from rlrun.envs.weiss.pool import NOTES, Heuristic, WeissPool
        from rlrun.envs.weiss.rules import Rules

        self.refuse_varied("weiss")
        if task != self.default_task:
            raise BadInput(f"env=weiss has only task=weiss, not {task}. env.params.deck chooses the cards.")
        rules, limit = build(Rules, located(self.params, origin), "env.params."), self.time_limit(TIME_LIMIT)
        if self.num_envs > MOST_GAMES or not 0 < limit <= LONGEST:
            raise BadInput(f"env=weiss takes env.num_envs up to {MOST_GAMES:,}, and env.max_steps of 1 to {LONGEST:,}.")
        return OpenedTask(
            pipeline.spaces(rules.spaces()), pipeline, limit, None, functools.partial(WeissPool, rules, self.workers),
            notes=NOTES, opponents={name: functools.partial(Heuristic, name) for name in HEURISTICS},
        )  # fmt: skip

    def for_evaluation(self) -> Self:
        """Shaping is an aid to learning, so a score counts only wins and losses."""
        return replace(self, params={name: value for name, value in self.params.items() if name not in SHAPING})
