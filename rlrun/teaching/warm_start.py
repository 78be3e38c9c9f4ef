"""`init_from`: gives a new learner another run's weights and statistics."""

from collections.abc import Iterator
from typing import Any

from rlrun.algos.agent import Agent, AlgorithmSettings, LearnerSettings, Supplies, Weights
from rlrun.algos.linear.learner import LinearLearner
from rlrun.algos.linear.settings import SteppedSettings
from rlrun.errors import BadInput
from rlrun.jit import is_part, load_state, saved_state
from rlrun.nets.parameters import Parameters


def check(algo: AlgorithmSettings, supplies: Supplies, weights: Weights) -> None:
    if isinstance(algo, LearnerSettings):
        _check_networks(algo, supplies, weights)
    elif isinstance(algo, SteppedSettings):
        algo.check_start(supplies, weights)
    else:
        raise BadInput("this algo has no weights that it learns by steps.")


def _check_networks(algo: LearnerSettings, supplies: Supplies, weights: Weights) -> None:
    """The policy's own network must be there. Another, such as a critic after `bc`, may start afresh."""
    shapes = algo.shapes(supplies)
    for name, block in algo.blocks(supplies, shapes).items():
        if name not in weights and name in shapes[0].blocks:
            raise BadInput(f"it has no weights {name}, since its algo has other networks.")
        if name in weights and weights[name].shape != (block.rows, block.columns):
            raise BadInput(f"its weights {name} are {list(weights[name].shape)}, not {[block.rows, block.columns]}.")
    if saved_state({"encoder": supplies.encoder}).keys() != {name for name in weights if name.startswith("encoder")}:
        raise BadInput("it scales its observations in another way. Give normalize.obs and pipeline.scale as it did.")


def start_from(learner: Agent, supplies: Supplies, weights: Weights) -> None:
    """Target networks get them too."""
    load_state({"encoder": supplies.encoder}, weights)
    for holder in _holders_in(learner):
        own = holder.named if isinstance(holder, Parameters) else holder.weights()
        holder.load({name: weights.get(name, fresh) for name, fresh in own.items()})


def _holders_in(part: Any) -> Iterator[Parameters | LinearLearner]:
    if isinstance(part, Parameters | LinearLearner):
        yield part
    elif is_part(part):
        for name in part._declaration.fields:
            yield from _holders_in(getattr(part, name))
