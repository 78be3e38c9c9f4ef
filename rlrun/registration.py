"""Gives Gymnasium the built-in tasks' ids, whichever of the two is imported first."""

import importlib.util
import sys
from typing import Any

TIME_LIMITS = {
    "Acrobot-v1": 500,
    "Baird": 1000,
    "CartPole-v1": 500,
    "CartPoleNoVel-v1": 500,
    "Catch": None,
    "CliffWalking-v1": None,
    "Detour": None,
    "FrozenLake-v1": 100,
    "HIVTreatment": 200,
    "MountainCar-v0": 200,
    "MountainCarContinuous-v0": 999,
    "Pendulum-v1": 200,
    "RandomWalk": None,
    "Roulette": 100,
    "TMaze": None,
}
"""None where there is none, or the task's parameters decide."""


def id_of(task: str) -> str:
    return f"rlrun/{task}" if "-v" in task else f"rlrun/{task}-v0"


def _register(gymnasium: Any) -> None:
    for task, limit in TIME_LIMITS.items():
        makers = "rlrun.envs.as_gymnasium:make", "rlrun.envs.as_gymnasium:make_vector"
        gymnasium.register(
            id_of(task), makers[0], vector_entry_point=makers[1], max_episode_steps=limit, kwargs={"task": task}
        )


class _AfterImport:
    """Gymnasium loads no plugins, and importing it here would add a fifth of a second to every command."""

    searching = False

    def find_spec(self, name: str, *_: object) -> Any:
        if name != "gymnasium" or self.searching:
            return None
        self.searching = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self.searching = False
        execute = spec.loader.exec_module

        def execute_and_register(module: Any) -> None:
            execute(module)
            _register(module)

        spec.loader.exec_module = execute_and_register
        return spec


def register_with_gymnasium() -> None:
    if "gymnasium" in sys.modules:
        _register(sys.modules["gymnasium"])
    else:
        sys.meta_path.insert(0, _AfterImport())
