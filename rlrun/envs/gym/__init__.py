"""`env=gym`: Gymnasium environments, in this process or in workers."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from rlrun.envs import pipeline as pipelines
from rlrun.envs.pool import OpenedTask, RestartingSettings
from rlrun.errors import BadInput
from rlrun.limits import require_memory
from rlrun.settings import setting

if TYPE_CHECKING:
    from rlrun.envs.gym.slot import Recipe

SEED_BITS = 31  # Environments hand their seed to np.random.seed, or to C.
CHECK_SECONDS = 30.0
ENV_BYTES, WORKER_BYTES = 2**12, 24 * 2**20
"""The least that an environment in Python takes, and a process for some."""


@dataclass
class SlotSettings(RestartingSettings):
    """Of environments in Python, each in a slot of its own."""

    workers: int = setting(0, "Processes that divide the environments. 0 steps them in this one.", least=0, most=1024)
    timeout: float | None = setting(300.0, "Seconds after which a step or reset has hung. null is never.", above=0)

    def opened(self, recipe: "Recipe", source_hash: str | None, limit: int, **more: Any) -> OpenedTask:
        from rlrun.envs.gym.pool import GymPool

        require_memory(self.workers * WORKER_BYTES, f"env.workers={self.workers}", "Lower it.")
        make_pool, width = functools.partial(GymPool, recipe, self.workers), self.workers or 1
        return OpenedTask(
            recipe.spaces,
            recipe.pipeline,
            limit,
            source_hash,
            make_pool,
            SEED_BITS,
            width,
            varied=recipe.varied,
            env_bytes=ENV_BYTES,
            **more,
        )

    def check_width(self) -> None:
        if self.workers > self.num_envs:
            raise BadInput(f"env.workers={self.workers} needs as many environments. Raise env.num_envs, or lower it.")

    def for_video(self) -> Self:
        return replace(self, workers=0, params=self.params | {"render_mode": "rgb_array"})

    def for_check(self) -> Self:
        return replace(self, workers=1, timeout=min(self.timeout or CHECK_SECONDS, CHECK_SECONDS))


@dataclass
class Settings(SlotSettings):
    """Any Gymnasium environment, by its id or as file.py:Class."""

    excludes = "game", "lists"

    wrappers: list[str | dict[str, Any]] = setting(
        [], "Innermost first: a name in gymnasium.wrappers, path/file.py:Name, or {name: ..., ARGUMENT: ...}."
    )

    def open(self, task: str, origin: Path, pipeline: pipelines.Settings) -> OpenedTask:
        # Gymnasium takes a tenth of a second to import.
        from rlrun.envs.gym import audit, finding

        recipe, source_hash, limit = finding.find(task, self, origin, pipeline)
        return self.opened(recipe, source_hash, limit, audit=functools.partial(audit.findings, recipe, limit))

    def references(self) -> list[str]:
        names = (str(entry.get("name") if isinstance(entry, dict) else entry) for entry in self.wrappers)
        return [name for name in names if ":" in name]
