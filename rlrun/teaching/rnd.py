"""`reward.rnd`: random network distillation (Burda et al., 2019)."""

from rlrun.algos.agent import Supplies
from rlrun.jit import compiled, kernel
from rlrun.nets.network import Feed, Network, together
from rlrun.nets.passes import Passes
from rlrun.teaching.settings import RewardSettings
from rlrun.teaching.signal import FEATURES, Novelty, fresh, squared_error
from rlrun.teaching.steps import Steps


@compiled
class Distillation(Novelty):
    """The reward is |f(s') - g(s')|^2, where f learns to follow a random network g, and so fails on what is new."""

    predictor: Network
    target: Network
    both: Passes

    def __init__(self, settings: RewardSettings, supplies: Supplies, steps: Steps) -> None:
        learned, fixed = (supplies.shape(FEATURES, name=f"rnd_{name}") for name in ("predictor", "target"))
        super().__init__(settings, supplies, steps, [learned])
        self.predictor = Network(learned, self.optimizer.parameters, Feed(steps.next_obs))
        self.target = Network(fixed, fresh(supplies, [fixed]), Feed(steps.next_obs))
        self.both = together(self.predictor, self.target)

    def _errors(self, rows: int) -> float:
        self.both.forward(rows)
        predicted, gradient, loss = self.predictor.outputs, self.predictor.output_gradient, 0.0
        for i in range(rows):
            self.rewards[i] = squared_error(predicted[i], self.target.outputs[i, :FEATURES], gradient[i], 1 / rows)
            loss += self.rewards[i]
        return loss / rows

    @kernel
    def learn(self) -> float:
        loss = self._errors(len(self.rewards))
        self.predictor.backward()
        self.optimizer.step(0)
        return loss
