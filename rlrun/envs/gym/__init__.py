"""`env=gym`: Gymnasium environments, in this process or in workers."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from rlrun.envs import pipeline as pipelines
from rlrun.envs.pool import OpenedTask, RestartingSettings
from rlrun.errors import BadInput
from rlrun.settings import setting

SEED_BITS = 31  # Environments hand their seed to np.random.seed, or to C.
CHECK_SECONDS = 30.0


@dataclass
class Settings(RestartingSettings):
    """Any Gymnasium environment, by its id or as file.py:Class."""

    workers: int = setting(0, "Processes that divide the environments. 0 steps them in this one.", least=0, most=1024)
    timeout: float | None = setting(300.0, "Seconds after which a step or reset has hung. null is never.", above=0)
    wrappers: list[str | dict[str, Any]] = setting(
        [], "Innermost first: a name in gymnasium.wrappers, path/file.py:Name, or {name: ..., ARGUMENT: ...}."
    )

    def open(self, task: str, origin: Path, pipeline: pipelines.Settings) -> OpenedTask:
        # Gymnasium takes a tenth of a second to import.
        from rlrun.envs.gym import audit, finding
        from rlrun.envs.gym.pool import GymPool

        recipe, source_hash, limit = finding.find(task, self, origin, pipeline)
        return OpenedTask(
            recipe.spaces, pipeline, limit, source_hash, functools.partial(GymPool, recipe, self.workers),
            SEED_BITS, eval_width=self.workers or 1, audit=functools.partial(audit.findings, recipe, limit),
        )  # fmt: skip

    def check_width(self) -> None:
        if self.workers > self.num_envs:
            raise BadInput(f"env.workers={self.workers} needs as many environments. Raise env.num_envs, or lower it.")

    def references(self) -> list[str]:
        names = (str(entry.get("name") if isinstance(entry, dict) else entry) for entry in self.wrappers)
        return [name for name in names if ":" in name]

    def for_video(self) -> Self:
        return replace(self, workers=0, params=self.params | {"render_mode": "rgb_array"})

    def for_check(self) -> Self:
        return replace(self, workers=1, timeout=min(self.timeout or CHECK_SECONDS, CHECK_SECONDS))
