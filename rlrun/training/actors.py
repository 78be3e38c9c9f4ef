"""What an algorithm is supplied with, and the actor of a stored policy."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from rlrun.algos.agent import Agent, Supplies, Weights
from rlrun.config.schema import Config
from rlrun.contract import Batch, Spaces
from rlrun.errors import BadInput, first_line
from rlrun.jit import Array, load_state
from rlrun.paths import found_from
from rlrun.runs import checkpoints, directory
from rlrun.stages.encoders import encoder_for, images_of


def supplies_for(config: Config, batch: Batch, origin: Path) -> Supplies:
    images = images_of(batch.spaces, config.pipeline.image_of) if config.net.convolves else {}
    if config.net.convolves and not images:
        raise BadInput(
            f"net={config.names['net']} needs a picture of 2 or 3 axes, and task={config.run.task} shows none. "
            "Use net=mlp."
        )
    encoder = encoder_for(batch.spaces, config.normalize.obs, config.pipeline.scale, images)
    run = config.net, config.replay, config.run.seed, config.horizon, origin
    others = {key: functools.partial(_others_actor, path, key, origin) for key, path in config.algo.runs().items()}
    return Supplies(batch, encoder, np.ones(1), *run, images=tuple(images.values()), basis=config.basis, others=others)


def _others_actor(reference: str, key: str, origin: Path, batch: Batch) -> Agent:
    return OtherRun.find(reference, key, origin, None).actor(batch)


def greedy_actor(config: Config, batch: Batch, origin: Path, policy: Weights) -> Agent:
    """The actor for what `Assembly.policy` gave."""
    supplies = supplies_for(config, batch, origin)
    try:
        load_state({"encoder": supplies.encoder}, policy)
        return config.algo.actor(supplies, policy)
    except BadInput:
        raise
    except (KeyError, ValueError) as error:
        raise BadInput(f"The run's weights do not fit its config.yaml ({first_line(error)}).") from None


def read_policy(root: Path, checkpoint: str) -> dict[str, Array]:
    """rlrun saves only finite weights. Others could become an index, as the bounds of a basis do."""
    weights = checkpoints.read(root, checkpoint, "policy")
    for name, values in weights.items():
        if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
            raise BadInput(f"The weights {name} in {checkpoints.path_of(root, checkpoint)} are not finite numbers.")
    return weights


@dataclass(frozen=True)
class OtherRun:
    """A run that a setting names, for its policy."""

    config: Config
    manifest: dict[str, Any]
    weights: Weights

    @classmethod
    def find(cls, reference: str, key: str, origin: Path, spaces: Spaces | None) -> Self:
        try:
            root = directory.locate(found_from(origin, reference))
            manifest, config = directory.read_manifest(root), Config.from_tree(directory.read_config(root))
            weights = read_policy(root, "last")
        except BadInput as error:
            raise BadInput(f"{key}={reference}: {error}") from None
        if spaces and (changes := spaces.changes_from(Spaces.from_json(manifest["spaces"]), loosely=True)):
            raise BadInput(f"{key}={reference} was trained on other spaces: {changes}.")
        return cls(config, manifest, weights)

    def actor(self, batch: Batch) -> Agent:
        return greedy_actor(self.config, batch, Path(self.manifest["origin"]), self.weights)

    @property
    def digest(self) -> str:
        return checkpoints.fingerprint(self.weights)
