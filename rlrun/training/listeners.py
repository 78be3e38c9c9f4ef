"""How the screen, a log or a user's own class follows a run."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlrun import user_code
from rlrun.config.schema import Config
from rlrun.errors import BadInput, first_line, require_extra
from rlrun.jit import Array


@dataclass(frozen=True)
class Start:
    path: Path
    config: Mapping[str, Any]
    step: int  # Above 0 for a resumed run.


class Listener:
    """Each method is called between slices of the loop.

    `on_metrics` and `on_evaluation` can return true to finish the run. They fall on fixed steps, so it stays exact.
    """

    def on_start(self, start: Start) -> None:
        pass

    def on_progress(self, step: int, seconds: float) -> None:
        pass

    def on_episodes(self, episodes: Mapping[str, Array]) -> None:
        """The columns of new rows of the `episodes` table."""

    def on_metrics(self, row: Mapping[str, float]) -> bool | None:
        return None

    def on_evaluation(self, step: int, score: float, final: bool) -> bool | None:
        return None

    def on_fault(self, fault: Mapping[str, Any]) -> None:
        """An entry of the manifest's `faults`."""

    def on_checkpoint(self, step: int) -> None:
        pass

    def on_end(self, manifest: Mapping[str, Any]) -> None:
        """However the run ends."""


@dataclass
class StopAtScore(Listener):
    score: float
    lower_is_better: bool

    def on_evaluation(self, step: int, score: float, final: bool) -> bool:
        return score <= self.score if self.lower_is_better else score >= self.score


class TensorBoardLog(Listener):
    def __init__(self) -> None:
        self.open_writer = require_extra("tensorboardX", "record.tensorboard", "tensorboard").SummaryWriter
        self.writer: Any = None

    def on_start(self, start: Start) -> None:
        # A resume repeats the steps after its checkpoint, and purge_step hides their first showing.
        self.writer = self.open_writer(str(start.path.absolute() / "tensorboard"), purge_step=start.step + 1)

    def on_metrics(self, row: Mapping[str, float]) -> None:
        for name, value in row.items():
            if self.writer and name != "step" and not math.isnan(value):
                self.writer.add_scalar(f"train/{name}", value, row["step"])

    def on_evaluation(self, step: int, score: float, final: bool) -> None:
        if self.writer:
            self.writer.add_scalar("eval/final" if final else "eval/periodic", score, step)

    def on_end(self, manifest: Mapping[str, Any]) -> None:
        if self.writer:
            self.writer.close()


def listeners_of(config: Config, origin: Path, lower_is_better: bool) -> list[Listener]:
    listeners: list[Listener] = [] if config.stop.score is None else [StopAtScore(config.stop.score, lower_is_better)]
    listeners += [TensorBoardLog()] if config.record.tensorboard else []
    for reference in config.run.listeners:
        cls, _ = user_code.load(reference, "listeners", origin)
        if not (isinstance(cls, type) and issubclass(cls, Listener)):
            raise BadInput(f"listeners: {reference} must be a subclass of rlrun.Listener.")
        try:
            listeners.append(cls())
        except Exception as error:
            raise BadInput(f"listeners: {reference} could not be made: {first_line(error)}") from error
    return listeners
