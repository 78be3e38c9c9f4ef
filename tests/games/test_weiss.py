"""`env=weiss`, against weiss-sim used directly."""

import json

import numpy as np
import pandas as pd
import pytest

import rlrun
from tests.support import assemble, assert_same_run, config_of

weiss_sim = pytest.importorskip("weiss_sim", reason="needs the weiss extra")
BRIEF = "env=weiss", "tuned=none", "env.num_envs=4", "eval.every=0", "eval.episodes=4"
PPO = "algo=ppo", "net.hidden=[16]", "net.activation=relu", "algo.rollout=32", "algo.epochs=1", "algo.shared=true"


def cards(name):
    return weiss_sim.cards.builder(initial=name).build(rules_profile="approx", card_pool="all")


def engine(**options):
    deck = cards("starter_deck_ws02_v1")
    return weiss_sim.make_pool("train", 1, deck_lists=[deck, deck], error_policy="raise", layout="mask", **options)


@pytest.mark.parametrize("shaping", [0, 0.5])
def test_each_recorded_game_is_the_engines_own(shaping):
    run = rlrun.train(*BRIEF, "algo=random", "opponent=base", "steps=1600", f"env.params.damage_reward={shaping}")
    pool, buffers = engine(reward_json=json.dumps({"enable_shaping": True, "damage_reward": shaping}))
    assert len(run.episodes) > 3 and run.trajectories.obs[0].dtype == np.int16
    for game in run.episodes.itertuples():
        buffers.reset_indices_with_episode_seeds([0], [game.episode_seed])
        for row in run.trajectories.query(f"episode == {game.episode}").itertuples():
            assert (buffers.obs[0] == row.obs).all() and np.flatnonzero(buffers.masks[0]).tolist() == list(row.legal)
            assert (buffers.actor, buffers.decision_kind) == (row.actor, row.decision_kind)
            buffers.step(np.array([row.action], np.uint32))
            assert buffers.rewards[0] == row.reward == -row.other_reward == row.reward_terminal + row.reward_damage
            assert (pool.state_fingerprint_batch(), buffers.engine_status) == (row.state_fingerprint, 0)
        assert buffers.terminated and game.outcome == row.reward_terminal * (1 if row.actor == game.seat else -1)
    assert run.episodes.outcome.mean() < 0 and set(run.trajectories.engine_spec_hash) == {weiss_sim.SPEC_HASH}
    assert run.trajectories.reward_damage.any() == bool(shaping) and run.verify().difference is None
    assert (run.evals.episode_return == run.evals.outcome).all()
    assert "reward was" in run.verify("env.params.damage_reward=1").difference.what


def test_resume_is_exact_and_the_policy_reads_nothing_that_lies_face_down():
    whole = rlrun.train(*BRIEF, *PPO, "steps=2560", "output=whole")
    rlrun.train(*BRIEF, *PPO, "steps=1152", "schedule_steps=2560", "env.workers=2", "output=split")
    rlrun.resume("split", "steps=2560")
    assert_same_run("whole", "split")

    rows, policy = whole.trajectories, whole.policy()
    obs, layout = np.stack(rows.obs), json.loads(weiss_sim.observation_spec_json())
    assert all(action in legal for action, legal in zip(policy.act(obs, rows.legal), rows.legal, strict=True))
    for block in layout["player_blocks"]:
        for part in (part for part in block["slices"] if part["name"] in ("deck", "stock_top", "hand")):
            changed, entries = obs.copy(), block["base"] + part["start"] + np.arange(part["len"])
            changed[:, entries] = 7381
            seen = (policy.value(changed, rows.legal) != policy.value(obs, rows.legal)).any()
            assert seen == (part["name"] == "hand" and block["player_index"] == 0)
            assert block["player_index"] == 0 or (obs[:, entries] == -1).all()


def test_no_illegal_action_is_sent_at_any_epsilon():
    settings = "algo=dqn", "net.hidden=[16]", "algo.learning_starts=0", "algo.train_every=16", "algo.epsilon_fraction=1"
    run = rlrun.train(*BRIEF, *settings, "algo.epsilon_end=0", "steps=4000")
    assert all(row.action in row.legal for row in run.trajectories.itertuples())
    assert run.manifest["fault_count"] == 0 and not run.trajectories.engine_status.any()


def test_an_engine_error_loses_one_game():
    pool = assemble(*BRIEF, "algo=random").pool
    pool.start()
    pool.batch.action[:, 0] = pool.batch.legal[:, 1]
    pool.batch.action[2] = 526
    pool.step()
    [fault] = pool.take_faults()
    assert (fault.row, fault.what) == (2, "has engine status 4 (ActionError)")
    assert pool.batch.completes.tolist() == [True, True, False, True]
    pool.mend()
    assert pool.batch.t.tolist() == [1, 1, 0, 1] and not pool.batch.status.any()


def test_decks_are_chosen_and_checked(tmp_path):
    decks = "env.params.deck=aggro_deck_5hy_nino_v1", "env.params.second_deck=deck.json"
    (tmp_path / "deck.json").write_text(json.dumps(cards("control_deck_jj_s66_v1")), "utf-8-sig")
    rows = rlrun.train(*BRIEF, "algo=random", *decks, "steps=200").trajectories
    for seat, name in enumerate(["aggro_deck_5hy_nino_v1", "control_deck_jj_s66_v1"]):
        assert set(np.stack(rows.query(f"actor == {seat}").obs)[:, 87]) - {0} <= set(cards(name))
    (tmp_path / "huge.json").write_text('{"1": 1e12}')
    refusals = {
        "starter_deck": "Did you mean",
        "[1,2]": "not a deck",
        "none.json": "not a deck",
        "huge.json": "50 cards",
    }
    for deck, message in refusals.items():
        with pytest.raises(rlrun.BadInput, match=message):
            rlrun.train(*BRIEF, f"env.params.deck={deck}")


def test_a_decks_file_is_found_from_another_folder(tmp_path, monkeypatch, caplog):
    (tmp_path / "deck.json").write_text(json.dumps(cards("control_deck_jj_s66_v1")))
    run = rlrun.train(*BRIEF, "algo=random", "env.params.deck=deck.json", "steps=40")
    monkeypatch.chdir(run.path)
    assert run.evaluate().mean() == run.manifest["score"] and run.verify().difference is None
    assert rlrun.resume(run.path, "steps=80").manifest["steps"] == 80 and "files behind" not in caplog.text
    (tmp_path / "deck.json").write_text(json.dumps(cards("control_deck_jj_s66_v1"), indent=1))
    with pytest.raises(rlrun.BadInput, match="deck have changed"):
        rlrun.resume(run.path, "steps=120")


def test_a_policy_plays_any_decks_whose_cards_it_has_seen():
    aggro, starter, brief = "aggro_deck_5hy_nino_v1", "starter_deck_ws02_v1", (*BRIEF, *PPO, "steps=256")
    both = rlrun.train(*brief, f"env.params.deck={aggro}", f"env.params.second_deck={starter}", "output=both")
    one = rlrun.train(*brief, f"env.params.deck={aggro}", "output=one")
    both.play(f"env.params.second_deck={aggro}", "eval.max_steps=60", opponent="one", record="own")
    one.play("eval.max_steps=60", opponent="both", record="rival")
    for folder, players in ("own", {0: both, 2: one}), ("rival", {0: one, 2: both}):
        for player, rows in pd.read_parquet(f"{folder}/trajectories").groupby("player"):
            assert (players[player].policy().act(rows.obs, rows.legal) == rows.action).all()
    with pytest.raises(rlrun.BadInput, match=rf"never saw, \[{min(set(cards(starter)) - set(cards(aggro)))},"):
        both.play(opponent="one")
    with pytest.raises(rlrun.BadInput, match="knows ids that this task lacks"):
        rlrun.train(*brief, f"env.params.deck={aggro}", "init_from=both")


def test_settings_that_would_be_ignored_are_refused():
    run = rlrun.train(*BRIEF, *PPO, "steps=256", "eval.env=weiss", "env.params.no_progress_penalty=1")
    assert (run.evals.episode_return == run.evals.outcome).all()
    with pytest.raises(rlrun.BadInput, match="damage_reward has an effect only in training"):
        run.play("env.params.damage_reward=1")
    with pytest.raises(rlrun.BadInput, match="has no effect with env=weiss"):
        rlrun.train(*BRIEF, *PPO, "normalize.obs=true")
    assert config_of(f"experiment={run.path}/config.yaml").env.params == {"no_progress_penalty": 1}


def test_a_scripted_player_is_not_shown_what_lies_face_down(tmp_path):
    own = json.loads(weiss_sim.observation_spec_json())["player_blocks"][0]
    hand, deck = (own["base"] + part["start"] for part in own["slices"] if part["name"] in ("hand", "deck"))
    (tmp_path / "peek.py").write_text(f"""
def play(obs, legal):
    assert (obs[{deck}:][:50] == -1).all() and (obs[{hand}:][:50] >= 0).all()
    return legal.argmax()
""")
    players = "algo=scripted", "algo.function=peek.py:play", "opponent=peek.py:play"
    run = rlrun.train(*BRIEF, *players, "steps=40", "eval.max_steps=10")
    assert (np.stack(run.trajectories.obs)[:, deck] > 0).all()
