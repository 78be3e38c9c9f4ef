"""Fast, exactly reproducible reinforcement-learning experiments."""

from typing import TYPE_CHECKING, Any

from rlrun.errors import BadInput, Interrupted, RunFailed
from rlrun.registration import register_with_gymnasium

if TYPE_CHECKING:
    from rlrun.api import Listener, Run, compare, load, resume, train

__all__ = ["BadInput", "Interrupted", "Listener", "Run", "RunFailed", "compare", "load", "resume", "train"]

register_with_gymnasium()


def __getattr__(name: str) -> Any:
    """Import on first use, so that `rlrun --help` is quick."""
    import importlib

    if name in __all__:
        return getattr(importlib.import_module("rlrun.api"), name)
    if name == "replay":
        return importlib.import_module("rlrun.replay")
    raise AttributeError(f"module 'rlrun' has no attribute {name!r}")
