"""One update of `sac` and `td3` against their losses in PyTorch."""

import numpy as np
import pytest

from rlrun.jit import Random, kernel
from rlrun.trainers.loop import Alarm, run_slice
from tests.nets import naive
from tests.support import QUICK, assemble, assert_gradients_match, probe

MANY_ACTIONS = *probe("Spaces", "gym"), "env.params.action=many", "env.params.endless=true"


class Update:
    """A learner that has just updated, with its weights from before as tensors."""

    def __init__(self, torch, *overrides):
        parts = assemble(*QUICK, "replay=prioritized", "algo.lr=0.01", "algo.target_every=1e4", *overrides)
        parts.pool.start()
        run_slice(parts.pool, parts.stages, parts.learner, 131, Alarm())
        self.torch, self.learner, self.width = torch, parts.learner, parts.learner.replay.encoder.width
        self.critic_parameters = self.learner.critics.first.parameters
        self.actor, self.critics = self.tensors(self.learner.actor), self.tensors(self.learner.critics.first)
        self.targets = self.tensors(self.learner.target.first)
        self.stream = Random(self.learner.random.state) if hasattr(self.learner, "random") else None
        if hasattr(self.learner, "log_temperature"):
            self.temperature = np.exp(self.learner.log_temperature.values[0])
        self.learner.update()
        self.new_critics = self.tensors(self.learner.critics.first)
        for name in "obs", "next_obs", "action", "reward", "discount", "weight", "legal", "next_legal":
            setattr(self, name, torch.tensor(getattr(self.learner.replay.drawn, name)))

    def tensors(self, network):
        return naive.tensors(self.torch, network.parameters)

    def noise(self):
        values = np.zeros(self.learner.taken.shape, np.float32)
        for row in values:
            kernel(Random.fill_normal)(self.stream, row)
        return self.torch.tensor(values.T)

    def run(self, weights, name, obs, *action):
        return naive.forward(self.torch, weights, self.torch.cat([obs[:, : self.width], *action], 1), name=name)

    def values(self, weights, obs, *action):
        return self.torch.stack(
            [
                self.run(weights, name, obs, *action)
                for name in ("critic_a", "critic_b")
                if f"{name}_out.bias" in weights
            ]
        )

    def check(self, taken, following, actor_loss):
        errors = taken - (self.reward + self.discount * following).detach()
        (0.5 * self.weight * errors**2).mean(1).sum().backward()
        actor_loss.backward()
        assert_gradients_match(self.critic_parameters, self.critics)
        assert_gradients_match(self.learner.actor.parameters, self.actor)
        np.testing.assert_allclose(self.learner.replay.drawn.error, errors.detach().abs().mean(0), atol=1e-4)
        assert self.discount.any() and (self.weight < 1).any()


@pytest.mark.parametrize("critics", [1, 2])
def test_td3(torch, critics):
    u = Update(torch, "algo=td3", *MANY_ACTIONS, f"algo.critics={critics}", "algo.target_noise=0.6")
    action = u.run(u.tensors(u.learner.target_actor), "actor", u.next_obs).tanh() + (0.6 * u.noise()).clamp(-0.5, 0.5)
    following = u.values(u.targets, u.next_obs, action.clamp(-1, 1)).amin(0)[:, 0]
    gain = u.values(u.new_critics, u.obs, u.run(u.actor, "actor", u.obs).tanh())[0].mean()
    u.check(u.values(u.critics, u.obs, u.action)[..., 0], following, -gain)
    assert (u.learner.critic_optimizer.count, u.learner.actor_optimizer.count) == (32, 16)


def test_continuous_sac(torch):
    u = Update(torch, "algo=sac", *MANY_ACTIONS)

    def soft_value(critics, obs):
        mean, log_std = u.run(u.actor, "actor", obs).chunk(2, 1)
        normal = torch.distributions.Normal(mean, log_std.clamp(-20, 2).exp())
        drawn = mean + normal.scale * u.noise()
        log_prob = (normal.log_prob(drawn) - (1 - drawn.tanh() ** 2).log()).sum(1)
        return u.values(critics, obs, drawn.tanh()).amin(0)[:, 0] - u.temperature * log_prob, -log_prob.mean().item()

    (following, _), (gain, entropy) = soft_value(u.targets, u.next_obs), soft_value(u.new_critics, u.obs)
    u.check(u.values(u.critics, u.obs, u.action)[..., 0], following, -gain.mean())
    assert u.learner.log_temperature.gradient[0] == pytest.approx(entropy + 17, abs=1e-4)


def test_discrete_sac(torch):
    u = Update(torch, "algo=sac", "env=gym", "task=Taxi-v4")

    def soft_value(critics, obs, legal):
        policy = torch.distributions.Categorical(logits=u.run(u.actor, "actor", obs).masked_fill(~legal, -1e30))
        return (policy.probs * u.values(critics, obs).amin(0)).sum(
            1
        ) + u.temperature * policy.entropy(), policy.entropy()

    (following, _), (gain, entropy) = (
        soft_value(u.targets, u.next_obs, u.next_legal),
        soft_value(u.new_critics, u.obs, u.legal),
    )
    u.check(u.values(u.critics, u.obs)[:, range(16), u.action[:, 0]], following, -gain.mean())
    wanted = 0.3 * u.legal.sum(1).log().mean()
    assert u.learner.log_temperature.gradient[0] == pytest.approx((entropy.mean() - wanted).item(), abs=1e-4)
