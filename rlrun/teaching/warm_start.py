"""`init_from`: gives a new learner another run's weights and statistics."""

from collections.abc import Iterator
from typing import Any

from rlrun.algos.agent import Agent, LearnerSettings, Supplies, Weights
from rlrun.errors import BadInput
from rlrun.jit import is_part, load_state, saved_state
from rlrun.nets.parameters import Parameters


def check(algo: LearnerSettings, supplies: Supplies, weights: Weights) -> None:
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
    for parameters in _parameters_in(learner):
        parameters.load({name: weights.get(name, own) for name, own in parameters.named.items()})


def _parameters_in(part: Any) -> Iterator[Parameters]:
    if isinstance(part, Parameters):
        yield part
    elif is_part(part):
        for name in part._declaration.fields:
            yield from _parameters_in(getattr(part, name))
