"""Stable-Baselines3 until it solves a task. Prints the seconds that it spent evaluating, or nan if it never solves it.

python -m benchmarks.solve_peer NAME SEED
"""

import sys
import time

import stable_baselines3 as sb3
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize, sync_envs_normalization

from benchmarks.workloads import SOLVING, SOLVING_EPISODES

ZOO = {
    # From hyperparams/ of RL Baselines3 Zoo: steps, environments, whether it normalises, and the algorithm's settings.
    "dqn-cartpole": (50_000, 1, False, {
        "learning_rate": 2.3e-3, "batch_size": 64, "buffer_size": 100_000, "learning_starts": 1000,
        "target_update_interval": 10, "train_freq": 256, "gradient_steps": 128, "exploration_fraction": 0.16,
        "exploration_final_eps": 0.04, "policy_kwargs": {"net_arch": [256, 256]},
    }),
    "ppo-cartpole": (100_000, 8, False, {
        "n_steps": 32, "batch_size": 256, "gae_lambda": 0.8, "gamma": 0.98, "n_epochs": 20,
        "learning_rate": lambda left: 1e-3 * left, "clip_range": lambda left: 0.2 * left,
    }),
    "ppo-acrobot": (1_000_000, 16, True, {"n_steps": 256, "gae_lambda": 0.94, "n_epochs": 4}),
    "sac-pendulum": (20_000, 1, False, {"learning_rate": 1e-3}),
}  # fmt: skip


class UntilSolved(BaseCallback):
    def __init__(self, work, env):
        super().__init__()
        self.work, self.env, self.seconds, self.solved = work, env, 0.0, False

    def _on_step(self) -> bool:
        if self.num_timesteps % self.work.every == 0:
            began = time.perf_counter()
            sync_envs_normalization(self.training_env, self.env)
            self.solved = evaluate_policy(self.model, self.env, SOLVING_EPISODES)[0] >= self.work.score
            self.seconds += time.perf_counter() - began
        return not self.solved


if __name__ == "__main__":
    work, (steps, width, normalizes, settings), seed = SOLVING[sys.argv[1]], ZOO[sys.argv[1]], int(sys.argv[2])
    env, judge = make_vec_env(work.task, width, seed), make_vec_env(work.task, SOLVING_EPISODES, seed + 1000)
    if normalizes:
        env, judge = VecNormalize(env), VecNormalize(judge, training=False, norm_reward=False)
    callback = UntilSolved(work, judge)
    getattr(sb3, work.algo.upper())("MlpPolicy", env, seed=seed, device="cpu", **settings).learn(steps, callback)
    print(callback.seconds if callback.solved else "nan")
