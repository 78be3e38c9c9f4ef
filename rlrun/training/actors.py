"""What an algorithm is supplied with, and the actor of a stored policy."""

from pathlib import Path

import numpy as np

from rlrun.algos.agent import Agent, Supplies, Weights
from rlrun.config.schema import Config
from rlrun.contract import Batch
from rlrun.errors import BadInput
from rlrun.jit import load_state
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
    return Supplies(batch, encoder, np.ones(1), *run, images=tuple(images.values()), basis=config.basis)


def greedy_actor(config: Config, batch: Batch, origin: Path, policy: Weights) -> Agent:
    """The actor for what `Assembly.policy` gave."""
    supplies = supplies_for(config, batch, origin)
    load_state({"encoder": supplies.encoder}, policy)
    return config.algo.actor(supplies, policy)
