import numpy as np
import pytest

import rlrun
from rlrun.trainers.loop import Alarm, run_slice
from tests.nets import naive
from tests.support import QUICK, assemble, assert_gradients_match, manifest


def dqn_loss(limit):
    def loss(torch, taken, target):
        return torch.nn.functional.huber_loss(taken, target, reduction="none", delta=limit)[:, 0], (taken - target)[
            :, 0
        ]

    return loss


def quantile_loss(torch, taken, target):
    u = target[:, None, :] - taken[:, :, None]
    taus = ((torch.arange(5) + 0.5) / 5)[:, None]
    huber = torch.nn.functional.huber_loss(u, torch.zeros_like(u), reduction="none", delta=2.0)
    each = ((taus - (u < 0).double()).abs() * huber / 2).mean(2).sum(1)
    return each, each


@pytest.mark.parametrize("options", [False, True])
@pytest.mark.parametrize(
    ("overrides", "loss"),
    [
        (["algo.loss=mse"], dqn_loss(1e9)),
        (["algo.loss=huber"], dqn_loss(1.0)),
        (["algo=qrdqn", "algo.quantiles=5", "algo.kappa=2"], quantile_loss),
    ],
)
def test_one_update_matches_the_loss_written_in_pytorch(torch, overrides, loss, options):
    switches = f"algo.double={options}", f"algo.dueling={options}", f"replay={'prioritized' if options else 'uniform'}"
    task = "env=gym", "task=Taxi-v4", "env.max_steps=9", "algo.n_step=2", "algo.target_every=10000", "algo.lr=0.01"
    parts = assemble(*QUICK, *task, *switches, *overrides)
    parts.pool.start()
    run_slice(parts.pool, parts.stages, parts.learner, 300, Alarm())
    learner, sample = parts.learner, parts.learner.replay.drawn
    online, lagging = (naive.tensors(torch, q.network.parameters) for q in (learner.q, learner.target))
    learner.metrics()
    learner.update()

    def atoms(weights, obs):
        return naive.forward(torch, weights, obs[:, :500].copy()).reshape(16, 6, -1)

    with torch.no_grad():
        values = atoms(online if options else lagging, sample.next_obs).mean(2)
        best = values.masked_fill(~torch.tensor(sample.next_legal), -np.inf).argmax(1)
        following = atoms(lagging, sample.next_obs)[range(16), best]
        target = torch.tensor(sample.reward)[:, None] + torch.tensor(sample.discount)[:, None] * following
    each, error = loss(torch, atoms(online, sample.obs)[range(16), sample.action[:, 0]], target)
    (expected := (each * torch.tensor(sample.weight)).mean()).backward()
    assert learner.metrics()["loss"] == pytest.approx(expected.item(), rel=1e-4)
    np.testing.assert_allclose(sample.error, error.detach(), atol=1e-4)
    assert_gradients_match(learner.q.network.parameters, online)


@pytest.mark.parametrize("width", [1, 3, 50])
def test_cadence_and_schedules_count_transitions_at_any_width(width):
    cadence = "algo.train_every=10", "algo.updates=3", "algo.epsilon_end=0.2", "algo.epsilon_fraction=0.5"
    run = rlrun.train(*QUICK, *cadence, "algo.lr=0.01", "algo.lr_end=0.001", "steps=600", f"env.num_envs={width}")
    rows = run.metrics
    assert rows.step.tolist() == [-(-step // width) * width for step in range(100, 601, 100)]
    assert rows.updates.tolist() == [0, 30, 60, 90, 120, 150]
    np.testing.assert_allclose(rows.epsilon, np.interp(rows.step, [0, 300], [1, 0.2]))
    np.testing.assert_allclose(rows.lr, np.interp(rows.step, [0, 600], [0.01, 0.001]))


@pytest.mark.parametrize(("train_every", "moves"), [(1, 0), (50, 2)])
def test_the_target_moves_by_tau_once_for_each_period(train_every, moves):
    parts = assemble(
        *QUICK, "algo.target_every=25", "algo.tau=0.3", "algo.lr=0", "algo.lr_end=0", f"algo.train_every={train_every}"
    )
    online, lagging = (q.network.parameters.values for q in (parts.learner.q, parts.learner.target))
    lagging[:] = 0
    parts.pool.start()
    run_slice(parts.pool, parts.stages, parts.learner, 200, Alarm())
    np.testing.assert_allclose(lagging, online * (1 - 0.7 ** (moves or 4)), rtol=1e-5)


def test_divergence_fails_the_run_with_its_step():
    with pytest.raises(rlrun.RunFailed, match=r"diverged.*at step \d+"):
        rlrun.train(*QUICK, "algo.optimizer=sgd", "algo.lr=1e6", "algo.max_grad_norm=null", "output=run")
    assert manifest("run")["status"] == "failed"


def test_the_default_command_solves_cartpole_in_gymnasium_too():
    run = rlrun.train("algo=dqn", "env=batched")
    assert run.manifest["score"] >= 475 and run.evaluate("env=gym", episodes=10).mean() >= 475
