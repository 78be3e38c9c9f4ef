"""Cloning, filled stores, reward signals and warm starts."""

import numpy as np
import pandas as pd
import pytest

import rlrun
from rlrun.config.compose import compose
from rlrun.config.library import Library
from rlrun.teaching.signal import Surprise
from tests.support import assemble, assert_gradients_match, assert_same_run, step_until_update

SMALL = "tuned=none", "net.hidden=[16,16]", "eval.episodes=3"
SIGNALS = "reward.gail=0.1", "reward.curiosity=0.2", "reward.rnd=0.3", "reward.task=0.5", "reward.hidden=[16]"
LEARNERS = {
    "ppo": ("algo=ppo", "algo.rollout=16", "algo.epochs=2", "algo.batch_size=64"),
    "dqn": ("algo=dqn", "algo.learning_starts=100", "algo.batch_size=16"),
}


@pytest.fixture(scope="module")
def expert(tmp_path_factory):
    folder = tmp_path_factory.mktemp("expert")
    (folder / "rule.py").write_text("def lean(obs):\n    return int(obs[2] + 0.5 * obs[3] > 0)\n")
    rule = f"algo.function={folder}/rule.py:lean"
    return rlrun.train("algo=scripted", rule, "steps=2500", "eval.episodes=0", f"output={folder}/run")


def test_bc_learns_the_expert_and_ppo_starts_from_it(expert):
    clone = rlrun.train("algo=bc", f"demos={expert.path}", "steps=3000", "eval.episodes=10", "output=clone")
    obs = np.stack(expert.trajectories.obs)
    assert (clone.policy().act(obs) == expert.trajectories.action).mean() > 0.95 and clone.manifest["score"] > 475
    heir = rlrun.train("algo=ppo", "init_from=clone", "algo.lr=0", "steps=1", "eval.episodes=10")
    assert heir.manifest["score"] > 475 and heir.manifest["features"]["init_from"]
    for other, message in (
        ("net.hidden=[8]", "net.hidden"),
        ("algo.shared=true", "are"),
        ("normalize.obs=false", "normalize.obs=True"),
    ):
        with pytest.raises(rlrun.BadInput, match=f"does not fit.*{message}"):
            rlrun.train("algo=ppo", "init_from=clone", other)


def test_a_target_network_starts_from_the_same_weights():
    first = rlrun.train(*SMALL, *LEARNERS["dqn"], "steps=300", "output=first")
    learner = assemble(*SMALL, *LEARNERS["dqn"], "init_from=first", "seed=1").learner
    theirs = np.load(first.path / "checkpoints/last.npz")
    for network in learner.q.network, learner.target.network:
        assert all((weights == theirs[f"policy/{name}"]).all() for name, weights in network.parameters.named.items())
    assert (learner.replay.encoder.mean == theirs["policy/encoder.mean"]).all()


def test_cloning_alone_teaches_ppo_and_fades(expert):
    run = rlrun.train(*SMALL, "algo=ppo", f"demos={expert.path}", "imitation.cloning=10", "steps=1e4", "output=run")
    losses = run.metrics.dropna(subset="loss").set_index("step").cloning_loss
    assert losses.loc[:5000].notna().all() and losses.loc[5200:].isna().all() and losses.dropna().iloc[-1] < 0.2


def test_a_store_begins_with_the_demonstrations_and_a_time_limit_is_no_ending_there(expert):
    ring, rows = assemble(*SMALL, *LEARNERS["dqn"], f"demos={expert.path}").learner.replay.ring, expert.trajectories
    assert ring.added == 2500 and (ring.obs[:2500] == np.stack(rows.obs)).all()
    assert (ring.action[:2500, 0] == rows.action).all() and ring.link[:499].tolist() == list(range(1, 500))
    assert (ring.edge_obs[-2 - ring.link[499]] == rows.final_obs[499]).all()


@pytest.mark.parametrize("name", LEARNERS)
def test_with_everything_on_tables_keep_the_tasks_reward_and_a_resume_is_exact(expert, name):
    lessons = (
        "env.params.length={lessons: [{value: 0.4, progress: 0.5}, {value: {uniform: [0.4, 0.6]}}], min_episodes: 1}"
    )
    settings = *SMALL, *LEARNERS[name], *SIGNALS, f"demos={expert.path}", lessons, "normalize.reward=false"
    settings += ("imitation.cloning=1",) * (name == "ppo")
    whole = rlrun.train(*settings, "steps=1280", "output=whole")
    rlrun.train(*settings, "steps=768", "schedule_steps=1280", "output=split")
    rlrun.resume("split", "steps=1280")
    assert_same_run("whole", "split")
    assert set(whole.trajectories.reward) == {1} and set(whole.metrics.reward_task.dropna()) == {0.5}
    assert whole.metrics[["reward_gail", "reward_curiosity", "reward_rnd"]].dropna().all(axis=None)
    on = {name for name, flag in whole.manifest["features"].items() if flag}
    assert {"demos", "gail", "curiosity", "rnd", "samplers", "curriculum"} <= on
    assert set(rlrun.compare("whole", by="gail").groups.name) == {"gail=true"}


def test_each_signals_reward_and_gradient_against_pytorch(expert, torch):
    lane = assemble(*SMALL, *LEARNERS["ppo"], *SIGNALS, f"demos={expert.path}", "reward.lr=0", "normalize.reward=false")
    step_until_update(lane)
    [mixing] = lane.learner.mixing
    mixing.before_update(0)
    mixer, ring = mixing.mixer, mixing.mixer.ring
    gail, icm, rnd = (each.signal for each in mixer.signals)

    def network(parameters, name, x):
        weights = known.setdefault(
            id(parameters), {key: torch.tensor(each, requires_grad=True) for key, each in parameters.export().items()}
        )
        x = (torch.as_tensor(x) @ weights[f"{name}0.weight"] + weights[f"{name}0.bias"]).relu()
        return x @ weights[f"{name}_out.weight"] + weights[f"{name}_out.bias"]

    def errors():
        steps, own = mixer.steps, icm.optimizer.parameters
        obs, following, action, live = steps.obs[:, :4], steps.next_obs[:, :4], steps.action, ~steps.terminated
        before, after = (network(own, "icm_features", x) for x in (obs, following))
        foreseen = network(own, "icm_forward", torch.cat([before.detach(), torch.tensor(action)], 1))
        guessed = network(own, "icm_inverse", torch.cat([before, after - before], 1))
        target = network(rnd.target.parameters, "rnd_target", following).detach()
        return (
            torch.tensor(live) * (foreseen - (after - before).detach()).square().sum(1) / 2,
            torch.tensor(live) * (guessed - torch.tensor(action)).square().sum(1) / 2,
            (network(rnd.optimizer.parameters, "rnd_predictor", following) - target).square().sum(1) / 2,
        )

    known = {}
    forward, inverse, novelty = errors()
    logits = network(gail.optimizer.parameters, "gail", gail.network.inputs[:, :7])[:, 0]
    judged = torch.nn.functional.binary_cross_entropy_with_logits(logits, 1.0 * (torch.arange(256) >= 128))
    ((forward + inverse + novelty).mean() + judged).backward()
    for signal in gail, icm, rnd:
        assert_gradients_match(signal.optimizer.parameters, known[id(signal.optimizer.parameters)])

    mixer.rows[:] = np.arange(128)
    type(mixer.steps).load(mixer.steps, ring, mixer.rows)
    forward, _, novelty = (each.detach().numpy() for each in errors())
    joined = np.column_stack([mixer.steps.obs[:, :4], mixer.steps.action, ring.link[:128] == -1]).astype(np.float32)
    expected = 0.5 + 0.1 * network(gail.optimizer.parameters, "gail", joined)[:, 0].detach().numpy()
    expected += 0.2 * forward / np.sqrt(np.mean(forward**2)) + 0.3 * novelty / np.sqrt(np.mean(novelty**2))
    np.testing.assert_allclose(ring.reward[:128], expected, atol=1e-4)


def test_sac_clones_continuous_actions_in_the_tasks_units():
    obs = np.random.default_rng(0).uniform(-1, 1, (200, 3))
    pd.DataFrame({"obs": list(obs), "action": 1.5 * obs[:, 0]}).to_parquet("rule.parquet")
    settings = "imitation.prefill=false", "imitation.cloning=30", "imitation.fade=5", "algo.learning_starts=0"
    run = rlrun.train(*SMALL, "algo=sac", "task=Pendulum-v1", "demos=rule.parquet", *settings, "steps=600")
    assert np.abs(run.policy().act(obs)[:, 0] - 1.5 * obs[:, 0]).mean() < 0.15


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("algo=bc", "needs demos"),
        ("reward.gail=1", "needs demos"),
        ("reward.task=0", "only if reward.gail"),
        ("imitation.best=0.5", "only if demos"),
        ("algo=pqn demos=a.csv", "demos has an effect only if"),
        ("demos=a.csv", "there is no"),
        ("demos=a.csv imitation.cloning=1", "algo has an actor"),
        ("algo=random reward.rnd=1", "rollouts or replay"),
        ("init_from=nowhere", "no run at"),
    ],
)
def test_refusals(overrides, message):
    with pytest.raises(rlrun.BadInput, match=message):
        rlrun.train(*overrides.split())


def test_a_bonus_keeps_its_size_while_the_errors_fall():
    surprise = Surprise()
    for size in [1000] * 10 + [1] * 300:
        errors = np.full(256, size, np.float32)
        surprise.rescale(errors)
    assert errors[0] == pytest.approx(1, abs=0.05)


def test_a_sweep_gives_each_setting_to_the_jobs_that_use_it():
    given = {"demos": "shown", "reward.gail": 1, "reward.task": 0, "imitation.cloning": 1, "imitation.fade": 0.3}
    ignored = {algo: {*compose(given | {"algo": algo}, Library()).ignored} for algo in ("ppo", "dqn", "bc", "random")}
    assert ignored == {
        "ppo": set(),
        "dqn": {"imitation.cloning", "imitation.fade"},
        "bc": {*given} - {"demos"},
        "random": {*given},
    }


def test_init_from_takes_the_other_runs_network_and_leaves_the_noise_to_be_set():
    pd.DataFrame({"obs": [[0.0, 1, 0]], "action": [1.0]}).to_parquet("one.parquet")
    rlrun.train("algo=bc", "task=Pendulum-v1", "demos=one.parquet", "net.hidden=[16,16]", "steps=1", "eval.episodes=0")
    heir = assemble("algo=ppo", "task=Pendulum-v1", "init_from=latest", "algo.noise=0.05").learner.weights()
    assert np.exp(heir["log_std"]) == pytest.approx(0.05) and {w.shape[-1] for w in heir.values()} == {1, 16}
    with pytest.raises(rlrun.BadInput, match="bounds its actions in another way"):
        rlrun.train("algo=td3", "task=Pendulum-v1", "init_from=latest")
