"""What the gradient-TD methods share: a second function, v · x, that learns the expected TD error."""

from dataclasses import dataclass

from rlrun.algos.linear.learner import Kit, Rule
from rlrun.linear.features import Linear
from rlrun.settings import setting


@dataclass
class CorrectionSettings:
    correction_lr: float = setting(0.02, "β, the learning rate of the second weights.", least=0)


class CorrectedRule(Rule):
    expected_errors: Linear
    correction_lr: float

    def __init__(self, kit: Kit, settings: CorrectionSettings) -> None:
        self.path, self.values, self.expected_errors = kit.path, kit.values, kit.function(len(kit.values.weights))
        self.correction_lr = settings.correction_lr / kit.norm

    def errors(self, output: int, next_output: int) -> tuple[float, float]:
        """δ, and v · x as it was before v ← v + β ρ (δ − v · x) x."""
        path, now = self.path, self.path.now
        target = path.reward[now] + path.discount * self.values.value(path.following, next_output)
        error, expected = target - self.values.value(now, output), self.expected_errors.value(now, output)
        self.expected_errors.add(now, output, self.correction_lr * path.ratio[now] * (error - expected))
        path.note(error)
        path.watch(expected)
        return error, expected
