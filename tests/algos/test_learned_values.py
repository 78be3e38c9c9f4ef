"""Each learner must find the known values of the probe tasks, in each pool."""

import numpy as np
import pytest

import rlrun
from tests.support import probe

LEARNERS = {
    "dqn": ("algo=dqn",),
    "dqn-options": ("algo=dqn", "algo.double=true", "algo.dueling=true", "algo.loss=huber", "replay=prioritized"),
    "qrdqn": ("algo=qrdqn", "algo.quantiles=4"),
}
SETTLED = "steps=9000", "algo.target_every=50", "algo.learning_starts=50", "algo.lr=5e-3", "algo.lr_end=1e-5"
SMALL = "net.hidden=[32,32]", "algo.batch_size=32", "algo.epsilon_end=0.5", "eval.episodes=5", "algo.n_step=1"


@pytest.fixture(params=LEARNERS)
def learn(request, pool):
    return lambda task, *overrides: rlrun.train(
        *probe(task, pool), *SETTLED, *SMALL, *LEARNERS[request.param], *overrides
    )


@pytest.mark.parametrize("n_step", [1, 3])
def test_a_time_limit_is_not_an_ending(learn, n_step):
    run = learn("Endless", "algo.gamma=0.9", f"algo.n_step={n_step}")
    assert run.policy().value([[0]]) == pytest.approx([10], abs=0.1)


@pytest.mark.parametrize(("n_step", "capacity"), [(1, 7), (3, 7), (5, 7), (1, 1000), (3, 1000), (5, 1000)])
def test_returns_stop_at_an_ending_and_at_the_rings_head(learn, n_step, capacity):
    run = learn("Chain", "algo.gamma=0.5", f"algo.n_step={n_step}", f"replay.capacity={capacity}", "env.num_envs=2")
    assert run.policy().value([[0], [1], [2]]) == pytest.approx([3, 4, 4], abs=0.1)


def test_the_mask_holds_in_acting_and_in_targets(learn):
    run = learn("Forced", "algo.gamma=0.9")
    legal = [[True, True, True], [False, True, False]]
    assert run.policy().value([[0], [1]], legal) == pytest.approx([-0.9, -1], abs=0.02)
    assert set(run.trajectories.query("t == 1").action) == {1} and run.manifest["score"] == -1


def test_observations_near_1000_are_learned_with_normalisation(learn):
    run = learn("Chain", "algo.gamma=0.5", "env.params.offset=1000", "normalize.obs=true")
    assert run.policy().value([[1000], [1001], [1002]]) == pytest.approx([3, 4, 4], abs=0.1)
    assert run.trajectories.obs[0] == [1000]


@pytest.mark.parametrize("learner", LEARNERS)
def test_actions_are_in_the_tasks_units(learner):
    run = rlrun.train(*probe("Spaces", "gym"), *SETTLED, *SMALL, *LEARNERS[learner], "steps=1500")
    assert set(run.trajectories.action) == {-1, 0, 1} and run.manifest["score"] == 1
    assert run.policy().act([[3, 3], [5, 2]]).tolist() == [-1, -1]


def test_qrdqn_learns_the_quantiles_of_a_uniform_reward():
    overrides = "algo=qrdqn", "algo.quantiles=4", "algo.kappa=0.001", "net.hidden=[]"
    weights = np.load(rlrun.train(*probe("Lottery"), *SETTLED, *SMALL, *overrides).path / "checkpoints/last.npz")
    assert weights["policy/layer_out.bias"][0] == pytest.approx([1 / 8, 3 / 8, 5 / 8, 7 / 8] * 2, abs=0.03)
