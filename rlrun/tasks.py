"""All that a file with a compiled task needs to import."""

from dataclasses import dataclass

from rlrun.contract import Space, Spaces
from rlrun.contract.knowledge import Knowledge, Model
from rlrun.envs.game import Game
from rlrun.envs.task import Canvas, Task
from rlrun.jit import Array, Random, compiled, inline
from rlrun.settings import setting

__all__ = [
    "Array",
    "Canvas",
    "Game",
    "Knowledge",
    "Model",
    "Random",
    "Space",
    "Spaces",
    "Task",
    "compiled",
    "dataclass",
    "inline",
    "setting",
]
