"""How the screen, or anything else, follows a run."""

from collections.abc import Mapping
from typing import Any


class Listener:
    """Each method is called between slices of the loop."""

    def on_start(self, config: Mapping[str, Any], step: int) -> None:
        """`step` is above 0 for a resumed run."""

    def on_progress(self, step: int, seconds: float) -> None:
        pass

    def on_metrics(self, row: Mapping[str, float]) -> None:
        pass

    def on_evaluation(self, step: int, score: float, final: bool) -> None:
        pass

    def on_end(self, manifest: Mapping[str, Any]) -> None:
        """However the run ends."""
