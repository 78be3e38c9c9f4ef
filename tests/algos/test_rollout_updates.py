"""Returns against closed forms, and one update of each rollout learner against its loss in PyTorch."""

import numpy as np
import pytest

from rlrun.contract import Batch, Space, Spaces
from rlrun.replay.rollout import Rollout, RolloutPlan
from rlrun.stages.encoders import Plain
from tests.nets import naive
from tests.support import assemble, assert_gradients_match, probe, step_until_update

TAXI = "env=gym", "task=Taxi-v4", "env.max_steps=6"
SMALL = "tuned=none", "net.hidden=[16,16]", "env.num_envs=3", "algo.rollout=9", "algo.lr=0.01"


@pytest.mark.parametrize(
    ("ending", "lam", "expected"),
    [
        # Rewards are 1, gamma is 1/2, and the observation t has the value 10 (t + 1).
        ("terminated", 1.0, [1.75, 1.5, 1]),
        ("truncated", 1.0, [6.75, 11.5, 21]),
        ("none", 1.0, [6.75, 11.5, 21]),
        ("terminated", 0.0, [11, 16, 1]),
        ("truncated", 0.5, [9.4375, 13.75, 21]),
    ],
)
def test_returns_match_values_worked_by_hand_in_a_ragged_rollout(ending, lam, expected):
    batch = Batch(Spaces(Space.box([0], [9]), Space.discrete(2)), 2)
    rollout = Rollout(batch, Plain(1), np.ones(1), RolloutPlan(4, 16, 1, 0.5, lam), 0)
    batch.begin_all()
    for t in range(3):
        batch.asks[1] = t == 1  # The second environment takes one step, between two of the first's.
        rollout.ring.note_actions()
        batch.obs[batch.asks] += 1
        batch.reward[:], batch.terminated[0], batch.truncated[0] = (
            1,
            *(t == 2 and ending == e for e in ("terminated", "truncated")),
        )
        batch.obs[batch.starting[: batch.close_step()]] = 0
        rollout.note_outcomes()
    states = rollout.load_states(0)
    rollout.values[:states] = 10 * (rollout.drawn.obs[:states, 0] + 1)
    rollout.estimate_returns()
    assert rollout.returns[[0, 1, 3]].tolist() == expected and rollout.returns[2] == 11


def next_update(torch, updates, *overrides):
    """Learner, weights before its last update, and that update's number of rows."""
    parts = assemble(*SMALL, *overrides)
    learner, seen = parts.learner, 0
    step_until_update(parts)
    for _ in range(updates):
        weights = naive.tensors(torch, learner.optimizer.parameters)
        learner.metrics()
        learner.update()
        seen, rows = learner.rollout.position, (learner.rollout.position or 27) - seen
    return learner, weights, rows


@pytest.mark.parametrize(
    "task",
    [
        TAXI,
        ("task=Pendulum-v1",),
        *(
            (*probe("Spaces", "gym"), f"env.params.action={kind}", "env.params.endless=true")
            for kind in ("branches", "many")
        ),
    ],
)
@pytest.mark.parametrize(
    ("updates", "overrides"),
    [
        (1, ["algo=a2c"]),
        (6, ["algo=ppo", "algo.batch_size=10", "algo.clip=0.05"]),
        (5, ["algo=ppo", "algo.batch_size=10", "algo.shared=true"]),
    ],
)
def test_an_actor_critic_update(torch, task, updates, overrides):
    learner, weights, rows = next_update(torch, updates, *task, *overrides, "algo.entropy_weight=0.1")
    rollout, space, width = learner.rollout, learner.batch.spaces.action, learner.rollout.encoder.width
    drawn = {name: torch.tensor(getattr(rollout.drawn, name)[:rows]) for name in ("obs", "legal", "action", "rows")}
    old, returns, old_values = (
        torch.tensor(array)[drawn["rows"]] for array in (rollout.log_prob, rollout.returns, rollout.values)
    )
    outputs = naive.forward(torch, weights, drawn["obs"][:, :width], "tanh", "actor")
    shared = "critic_out.bias" not in weights
    values = (outputs if shared else naive.forward(torch, weights, drawn["obs"][:, :width], "tanh", "critic"))[:, -1]
    outputs = outputs[:, :-1] if shared else outputs
    if space.kind == "continuous":
        branches = list(map(torch.distributions.Normal, outputs.T, weights["log_std"][0].exp()))
    else:
        logits = outputs.masked_fill(~drawn["legal"], -1e30) if drawn["legal"].numel() else outputs
        branches = [torch.distributions.Categorical(logits=part) for part in logits.split(space.counts.tolist(), 1)]
    log_prob = sum(branch.log_prob(drawn["action"][:, i]) for i, branch in enumerate(branches))
    entropy, advantages, ratio = (
        sum(branch.entropy() for branch in branches).mean(),
        returns - old_values,
        (log_prob - old).exp(),
    )
    if "algo=a2c" in overrides:
        gain = (log_prob * advantages).mean()
    else:
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        gain = torch.min(ratio * advantages, ratio.clamp(1 - learner.clip, 1 + learner.clip) * advantages).mean()
    (0.5 * ((values - returns) ** 2).mean() - gain - 0.1 * entropy).backward()
    assert_gradients_match(learner.optimizer.parameters, weights)
    metrics = learner.metrics()
    assert (metrics["entropy"], metrics["kl"]) == pytest.approx(
        (entropy.item(), (ratio - 1 - ratio.log()).mean().item()), abs=1e-5
    )
    assert metrics["clip_fraction"] == ((ratio - 1).abs() > learner.clip).double().mean()
    assert metrics["clip_fraction"] > 0 or learner.clip > 0.05, "the clipped case must be reached"
    assert metrics["explained_variance"] == pytest.approx(
        1 - np.var((rollout.returns - rollout.values[:30])[:27]) / np.var(rollout.returns[:27]), abs=1e-4
    )


@pytest.mark.parametrize("algo", ["pqn", "nstep_q"])
def test_a_q_update(torch, algo):
    learner, weights, rows = next_update(torch, 1, *TAXI, f"algo={algo}", "algo.lam=0")
    ring, drawn = learner.rollout.ring, learner.rollout.drawn
    following = [ring.seen_at(link) for link in ring.link[drawn.rows]]
    values = naive.forward(torch, weights, np.eye(500)[[obs[0] for obs, _ in following]]).detach()
    best = values.masked_fill(~torch.tensor(np.array([legal for _, legal in following])), -np.inf).amax(1)
    taken = naive.forward(torch, weights, drawn.obs[:, :500].copy())[range(rows), drawn.action[:, 0]]
    (0.5 * (taken - torch.tensor(ring.reward[drawn.rows]) - 0.99 * best) ** 2).mean().backward()
    assert_gradients_match(learner.optimizer.parameters, weights)
    assert sorted(drawn.rows) == list(range(27))
