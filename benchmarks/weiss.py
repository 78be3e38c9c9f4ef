"""Prints a rate in Weiss Schwarz: python -m benchmarks.weiss WAY

`training` and `adapter` are rlrun's. `maskable` and `engine` run in the peers' environment.
"""

import sys
import tempfile
import time

import numpy as np
import weiss_sim

GAMES, ROLLOUT, EPOCHS, BATCH_SIZE, WIDTH = 128, 64, 2, 1024, 128
ROLLOUTS, STEPS_EACH = 40, 3000


def training() -> float:
    """The learner takes both seats of every game, so it learns from every move, as the peer does."""
    import rlrun

    steps = ROLLOUTS * ROLLOUT * GAMES
    settings = f"""env=weiss algo=ppo tuned=none self_play.latest=1 self_play.window=1 env.num_envs={GAMES}
        algo.rollout={ROLLOUT} algo.epochs={EPOCHS} algo.batch_size={BATCH_SIZE} net.hidden=[{WIDTH},{WIDTH}]
        net.activation=relu normalize.reward=false eval.episodes=0 record.trajectories=none"""
    with tempfile.TemporaryDirectory() as folder:
        run = rlrun.train(*settings.split(), f"steps={steps}", f"output={folder}")
        learned_from = steps - ROLLOUT * GAMES  # The last rollout lacks the moves that still wait for their outcome.
        assert run.metrics.updates.iloc[-1] >= learned_from * EPOCHS // BATCH_SIZE
    return learned_from / run.manifest["seconds"]


def adapter() -> float:
    """With a random agent, which stands for the engine's own sampler."""
    from pathlib import Path

    from rlrun.algos.random import RandomAgent
    from rlrun.envs import pipeline, weiss

    task = weiss.Settings().open("weiss", Path(), pipeline.Settings())
    pool = task.make_pool(task.batch(GAMES))
    agent = RandomAgent(pool.batch)
    pool.start()
    return timed(lambda _: (agent.act(), pool.step()))


def timed(step) -> float:
    for turn in range(300):  # Until games are ending.
        step(turn)
    began = time.perf_counter()
    for turn in range(STEPS_EACH):
        step(turn)
    return GAMES * STEPS_EACH / (time.perf_counter() - began)


def make_pool(layout: str):
    deck = weiss_sim.cards.builder(initial="starter_deck_ws02_v1").build(rules_profile="approx", card_pool="all")
    _, buffers = weiss_sim.make_pool("train", GAMES, deck_lists=[deck, deck], num_threads=1, layout=layout)
    buffers.reset()
    return buffers


def engine() -> float:
    buffers = make_pool("i16_legal_ids_nometa")
    seeds = np.random.default_rng(0).integers(2**63, size=(STEPS_EACH, GAMES), dtype=np.uint64)

    def step(turn: int) -> None:
        buffers.step_random_legal(seeds[turn])
        if (over := buffers.terminated | buffers.truncated).any():
            buffers.reset_done(over)

    return timed(step)


def maskable(threads: int) -> float:
    """It reads the 378 numbers scaled, with no embedding, and has one policy for both seats."""
    import gymnasium
    import torch
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.vec_env import VecEnv

    class Games(VecEnv):
        def __init__(self) -> None:
            self.buffers = make_pool("i16")
            obs = gymnasium.spaces.Box(-1, 2, (weiss_sim.OBS_LEN,))
            super().__init__(GAMES, obs, gymnasium.spaces.Discrete(weiss_sim.ACTION_SPACE_SIZE))

        def reset(self):
            return self.buffers.obs * np.float32(1e-4)

        def step_async(self, actions) -> None:
            self.buffers.step(actions.astype(np.uint32))

        def step_wait(self):
            rewards, over = self.buffers.rewards.copy(), self.buffers.terminated | self.buffers.truncated
            if over.any():
                self.buffers.reset_done(over)
            return self.reset(), rewards, over, [{} for _ in over]

        def env_method(self, *_, **__):
            return self.buffers.masks.astype(bool)

        def get_attr(self, name, indices=None):
            return [None] * GAMES

        def env_is_wrapped(self, wrapper, indices=None):
            return [False] * GAMES

        close = set_attr = lambda *_: None

    torch.set_num_threads(threads)
    torch.distributions.Distribution.set_default_validate_args(False)
    layers = {"net_arch": [WIDTH, WIDTH], "activation_fn": torch.nn.ReLU}
    model = MaskablePPO(
        "MlpPolicy",
        Games(),
        n_steps=ROLLOUT,
        n_epochs=EPOCHS,
        batch_size=BATCH_SIZE,
        policy_kwargs=layers,
        device="cpu",
    )
    began, steps = time.perf_counter(), ROLLOUTS // 5 * ROLLOUT * GAMES
    model.learn(steps)
    return steps / (time.perf_counter() - began)


if __name__ == "__main__":
    print(globals()[sys.argv[1]](*map(int, sys.argv[2:])))
