"""`reward.curiosity`: the intrinsic curiosity module (Pathak et al., 2017)."""

from rlrun.algos.agent import Supplies
from rlrun.jit import compiled, copy, kernel
from rlrun.jit.product import padded_rows
from rlrun.nets import mlp
from rlrun.nets.network import Feed, Network
from rlrun.nets.shape import Shape
from rlrun.teaching.settings import RewardSettings
from rlrun.teaching.signal import FEATURES, Novelty, squared_error
from rlrun.teaching.steps import Steps


@compiled
class Curiosity(Novelty):
    """The reward is |f(φ(s), a) - (φ(s') - φ(s))|^2. The features φ learn only from g(φ(s), φ(s') - φ(s)) ≈ a.

    So they keep what the agent can affect. Unlike in the paper, f and g work on the change of φ, which is small in a
    smooth task, and g has a squared error for discrete actions too. A step that terminated earns and teaches nothing.
    """

    features: Network  # Each step has two rows: its observation, and the next.
    inverse: Network
    forward: Network

    def __init__(self, settings: RewardSettings, supplies: Supplies, steps: Steps) -> None:
        (rows, actions), dense = steps.action.shape, mlp.Settings(settings.hidden[-1:])
        shapes = [
            supplies.shape(FEATURES, name="icm_features"),
            Shape(dense, 2 * FEATURES, actions, name="icm_inverse", passes_back=True),
            Shape(dense, FEATURES + actions, FEATURES, name="icm_forward"),
        ]
        super().__init__(settings, supplies, steps, shapes)
        self.features, self.inverse, self.forward = (
            Network(shape, self.optimizer.parameters, Feed(padded_rows(rows * each, shape.inputs)))
            for shape, each in zip(shapes, (2, 1, 1), strict=True)
        )

    def _errors(self, rows: int) -> float:
        steps, features, forward, loss = self.steps, self.features, self.forward, 0.0
        for i in range(rows):
            copy(features.inputs[2 * i], steps.obs[i])
            copy(features.inputs[2 * i + 1], steps.next_obs[i])
        features.forward(2 * rows)
        for i in range(rows):
            pair = self.inverse.inputs[i]
            for j in range(FEATURES):
                pair[j] = forward.inputs[i, j] = features.outputs[2 * i, j]
                pair[FEATURES + j] = features.outputs[2 * i + 1, j] - pair[j]
            copy(forward.inputs[i, FEATURES:], steps.action[i])
        forward.forward(rows)
        for i in range(rows):
            change, live = self.inverse.inputs[i, FEATURES : 2 * FEATURES], not steps.terminated[i]
            self.rewards[i] = live * squared_error(forward.outputs[i], change, forward.output_gradient[i], live / rows)
            loss += self.rewards[i]
        return loss / rows

    @kernel
    def learn(self) -> float:
        steps, inverse, rows = self.steps, self.inverse, len(self.rewards)
        loss, by_feature = self._errors(rows), self.features.output_gradient
        inverse.forward(rows)
        for i in range(rows):
            share = (not steps.terminated[i]) / rows
            loss += share * squared_error(inverse.outputs[i], steps.action[i], inverse.output_gradient[i], share)
        inverse.backward()
        self.forward.backward()
        for i in range(rows):
            for j in range(FEATURES):
                by_feature[2 * i + 1, j] = inverse.input_gradient[i, FEATURES + j]
                by_feature[2 * i, j] = inverse.input_gradient[i, j] - by_feature[2 * i + 1, j]
        self.features.backward()
        self.optimizer.step(0)
        return loss
