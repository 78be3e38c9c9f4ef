"""Each learner must find the known values of the probe tasks, in each pool."""

import numpy as np
import pytest

import rlrun
from tests.support import needs_bfloat16, probe

COMMON = "algo.lr=5e-3", "algo.lr_end=1e-5", "net.hidden=[32,32]", "eval.episodes=5", "eval.every=0"
REPLAY = "steps=9000", "algo.learning_starts=50", "algo.batch_size=32", "algo.n_step=1"
Q = *REPLAY, "algo.target_every=50", "algo.epsilon_end=0.5"
ACTOR_Q = *REPLAY, "algo.tau=0.05"
COLD = "algo.temperature=1e-4", "algo.learn_temperature=false"  # So that entropy adds nothing to the values.
ROLLOUT = "steps=20000", "env.num_envs=2", "algo.rollout=8"
CONTINUOUS = "env.params.continuous=true"
LEARNERS = {
    "dqn": ("algo=dqn", *Q, "algo.double=false"),
    "dqn-options": ("algo=dqn", *Q, "algo.double=true", "algo.dueling=true", "algo.loss=huber", "replay=prioritized"),
    "qrdqn": ("algo=qrdqn", *Q, "algo.quantiles=4"),
    "nstep_q": ("algo=nstep_q", *ROLLOUT, "algo.target_every=50", "algo.epsilon_end=0.5"),
    "pqn": ("algo=pqn", *ROLLOUT, "algo.epsilon_end=0.5", "normalize.reward=true"),
    "a2c": ("algo=a2c", *ROLLOUT, "algo.shared=true"),
    "ppo": ("algo=ppo", *ROLLOUT, "algo.epochs=2"),
    "sac": ("algo=sac", *ACTOR_Q, *COLD),
    "ppo-continuous": ("algo=ppo", *ROLLOUT, "algo.epochs=2", CONTINUOUS),
    "sac-continuous": ("algo=sac", *ACTOR_Q, *COLD, CONTINUOUS, "normalize.reward=true"),
    "td3": ("algo=td3", *ACTOR_Q, CONTINUOUS, "replay=prioritized"),
    "a3c": ("algo=a2c", *ROLLOUT, "trainer=async"),
    "nstep_q-async": ("algo=nstep_q", *ROLLOUT, "algo.target_every=50", "algo.epsilon_end=0.5", "trainer=async"),
    "dqn-threaded": ("algo=dqn", *Q, "trainer=threaded"),
}
DISCRETE = [name for name in LEARNERS if CONTINUOUS not in LEARNERS[name]]
REPLAYING = [name for name in LEARNERS if "algo.n_step=1" in LEARNERS[name]]


def learn(learner, task, pool, *overrides):
    return rlrun.train(*probe(task, pool), *COMMON, *LEARNERS[learner], *overrides)


@pytest.mark.parametrize(("learner", "n_step"), [(name, 1) for name in LEARNERS] + [(name, 3) for name in REPLAYING])
def test_a_time_limit_is_not_an_ending(learner, pool, n_step):
    run = learn(learner, "Endless", pool, "algo.gamma=0.9", *[f"algo.n_step={n_step}"] * (n_step > 1))
    assert run.policy().value([[0]]) == pytest.approx([10], abs=0.1)


@pytest.mark.parametrize(("n_step", "capacity"), [(1, 7), (3, 7), (5, 7), (1, 1000), (3, 1000), (5, 1000)])
@pytest.mark.parametrize("learner", REPLAYING)
def test_returns_stop_at_an_ending_and_at_the_rings_head(learner, pool, n_step, capacity):
    store = f"algo.n_step={n_step}", f"replay.capacity={capacity}", "env.num_envs=2"
    run = learn(learner, "Chain", pool, "algo.gamma=0.5", *store)
    assert run.policy().value([[0], [1], [2]]) == pytest.approx([3, 4, 4], abs=0.1)


@needs_bfloat16
@pytest.mark.parametrize("learner", ["dqn-options", "pqn", "ppo", "sac-continuous"])
def test_bfloat16_learns_the_same_values(learner):
    run = learn(learner, "Chain", "batched", "algo.gamma=0.5", "net.precision=bfloat16")
    assert run.policy().value([[0], [1], [2]]) == pytest.approx([3, 4, 4], abs=0.1)


@pytest.mark.parametrize("learner", DISCRETE)
def test_the_mask_holds_in_acting_and_in_targets(learner, pool):
    run = learn(learner, "Forced", pool, "algo.gamma=0.9")
    legal = [[True, True, True], [False, True, False]]
    assert run.policy().value([[0], [1]], legal) == pytest.approx([-0.9, -1], abs=0.02)
    assert set(run.trajectories.query("t == 1").action) == {1} and run.manifest["score"] == -1


@pytest.mark.parametrize("learner", LEARNERS)
def test_observations_near_1000_are_learned_with_normalisation(learner, pool):
    run = learn(learner, "Chain", pool, "algo.gamma=0.5", "env.params.offset=1000", "normalize.obs=true")
    assert run.policy().value([[1000], [1001], [1002]]) == pytest.approx([3, 4, 4], abs=0.1)
    assert run.trajectories.obs[0] == [1000] and set(run.trajectories.reward) == {1, 2, 4}


@pytest.mark.parametrize("learner", DISCRETE)
def test_discrete_actions_are_in_the_tasks_units(learner):
    run = learn(learner, "Spaces", "gym", "steps=1500")
    assert set(run.trajectories.action) == {-1, 0, 1} and run.manifest["score"] == 1
    assert run.policy().act([[3, 3], [5, 2]]).tolist() == [-1, -1]


@pytest.mark.parametrize("learner", ["a2c", "ppo", "sac", "td3"])
def test_bounds_that_are_off_centre(learner, pool):
    run = learn(learner, "Dial", pool, "algo.lr=2e-3")
    actions = np.stack(run.trajectories.action.tolist())
    assert run.policy().act([[0]])[0] == pytest.approx([3], abs=0.1) and 2 <= actions.min() < actions.max() <= 6


@pytest.mark.parametrize(
    ("action", "masked"), [("branches", False), ("branches", True), ("bits", False), ("open", False)]
)
def test_ppo_takes_every_kind_of_action(action, masked):
    run = learn("ppo", "Spaces", "gym", "steps=200", f"env.params.action={action}", f"env.params.masked={masked}")
    distinct = len(np.unique(np.stack(run.trajectories.action.tolist()), axis=0))
    assert distinct == {"branches": 2 if masked else 6, "bits": 4, "open": 208}[action]


@pytest.mark.parametrize(("learner", "target"), [("sac", 0.5), ("sac-continuous", -1.5)])
def test_the_temperature_steers_the_entropy_to_its_target(learner, target):
    task = ("Spaces", "gym") if learner == "sac" else ("Dial", "batched")
    run = learn(learner, *task, "algo.temperature=1", "algo.learn_temperature=true", f"algo.target_entropy={target}")
    assert run.metrics.entropy.tail(20).mean() == pytest.approx(target, abs=0.05)


def test_qrdqn_learns_the_quantiles_of_a_uniform_reward():
    run = learn("qrdqn", "Lottery", "batched", "algo.kappa=0.001", "net.hidden=[]")
    weights = np.load(run.path / "checkpoints/last.npz")
    assert weights["policy/layer_out.bias"][0] == pytest.approx([1 / 8, 3 / 8, 5 / 8, 7 / 8] * 2, abs=0.03)
