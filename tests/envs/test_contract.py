"""One test for every pool: each step that it records is the step that Gymnasium's own CartPole takes."""

import gymnasium
import numpy as np
import pytest

import rlrun

POOLS = {
    "batched": ("env=batched",),
    "gym": ("env=gym",),
    "workers": ("env=gym", "env.workers=2"),
    "envpool": ("env=envpool",),
    "ours in gym": ("env=gym", "task=rlrun/CartPole-v1"),
}


@pytest.mark.parametrize(("skip", "stack"), [(1, 1), (3, 2)])
@pytest.mark.parametrize("name", POOLS)
def test_resets_limits_and_final_observations(name, skip, stack):
    if name == "envpool":
        pytest.importorskip("envpool", reason="needs the envpool extra")
    limit, pipeline = 16, (f"pipeline.skip={skip}", f"pipeline.stack={stack}")
    run = rlrun.train(
        *POOLS[name], *pipeline, "algo=random", "env.num_envs=3", f"env.max_steps={limit}", "steps=600",
        "eval.episodes=5", "eval.every=0",
    )  # fmt: skip
    assert run.trajectories.step.tolist() == list(range(1, 601))
    assert run.manifest["exact"] == (name != "envpool") and len(run.evals) == 5
    assert run.evaluate().mean() == run.manifest["score"]
    assert 0 < run.episodes.terminated.mean() < 1
    theirs = gymnasium.make("CartPole-v1").unwrapped
    for episode in run.episodes.itertuples():
        rows = run.trajectories.query(f"episode == {episode.episode}")
        theirs.reset()
        frames, taken = [rows.obs.iloc[0][-4:]] * stack, 0
        theirs.state = frames[0].astype(float)
        assert np.abs(frames[0]).max() <= 0.05 and rows.t.tolist() == list(range(episode.episode_length))
        for row in rows.itertuples():
            np.testing.assert_allclose(row.obs, np.concatenate(frames[-stack:]), atol=1e-4)
            paid = 0
            for _ in range(min(skip, limit - taken)):
                obs, reward, terminated, _, _ = theirs.step(row.action)
                paid, taken = paid + reward, taken + 1
                if terminated:
                    break
            frames.append(obs)
            assert (row.reward, row.terminated) == (paid, terminated)
            assert row.terminated or row.truncated == (taken == limit)
            assert (row.final_obs is None) == (not terminated and taken < limit)
        np.testing.assert_allclose(row.final_obs, np.concatenate(frames[-stack:]), atol=1e-4)
        assert (episode.episode_return, episode.step) == (taken, row.step)
    if name == "envpool":
        with pytest.raises(rlrun.BadInput, match="cannot be replayed"):
            run.verify()
    else:
        verdict = run.verify()
        assert (verdict.steps, verdict.difference) == (600, None)
