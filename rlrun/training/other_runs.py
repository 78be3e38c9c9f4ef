"""A run that a setting names, for its policy."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from rlrun.algos.agent import Agent, Weights
from rlrun.config.schema import Config
from rlrun.contract import Batch, Spaces
from rlrun.errors import BadInput
from rlrun.paths import user_path
from rlrun.runs import checkpoints, directory
from rlrun.training.actors import greedy_actor


@dataclass(frozen=True)
class OtherRun:
    config: Config
    manifest: dict[str, Any]
    weights: Weights

    @classmethod
    def find(cls, reference: str, key: str, origin: Path, spaces: Spaces) -> Self:
        """A relative path is looked for in `origin`, where the run began, and then in the current folder."""
        places = [folder / user_path(reference) for folder in (origin, Path.cwd())]
        try:
            root = directory.locate(next(filter(Path.exists, places), places[0]))
            manifest, config = directory.read_manifest(root), Config.from_tree(directory.read_config(root))
            weights = checkpoints.read(root, "last", "policy")
        except BadInput as error:
            raise BadInput(f"{key}={reference}: {error}") from None
        if changes := spaces.changes_from(Spaces.from_json(manifest["spaces"]), loosely=True):
            raise BadInput(f"{key}={reference} was trained on other spaces: {changes}.")
        return cls(config, manifest, weights)

    def actor(self, batch: Batch) -> Agent:
        return greedy_actor(self.config, batch, Path(self.manifest["origin"]), self.weights)

    @property
    def digest(self) -> str:
        return checkpoints.fingerprint(self.weights)
