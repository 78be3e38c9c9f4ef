"""Prints SB3's rate in a Python pool, or the pool's bare rate: python -m benchmarks.pools_peer NAME WAY"""

import os
import sys
import time

import gymnasium
import numpy as np
import stable_baselines3 as sb3
import torch
from stable_baselines3.common import env_util, vec_env

from benchmarks import workloads


def make_envpool(pooled: workloads.Pooled):
    import envpool

    atari = {"episodic_life": True, "reward_clip": True, "repeat_action_probability": 0.25} if pooled.is_atari else {}
    return envpool.make_gymnasium(pooled.work.task.removeprefix("ALE/"), num_envs=pooled.work.num_envs, **atari)


class FromEnvPool(vec_env.VecEnv):
    def __init__(self, envs) -> None:
        self.envs = envs
        super().__init__(len(envs), envs.observation_space, envs.action_space)

    def reset(self):
        return self.envs.reset()[0]

    def step_async(self, actions) -> None:
        self.envs.send(actions)

    def step_wait(self):
        obs, rewards, terminated, truncated, _ = self.envs.recv()
        infos, ended = [{} for _ in rewards], np.flatnonzero(terminated | truncated)
        for row in ended:
            infos[row] = {"terminal_observation": obs[row].copy(), "TimeLimit.truncated": truncated[row]}
        if len(ended):
            obs[ended] = self.envs.reset(ended)[0]
        return obs, rewards, terminated | truncated, infos

    def get_attr(self, name, indices=None):
        return [None] * self.num_envs

    def env_is_wrapped(self, wrapper, indices=None):
        return [False] * self.num_envs

    close = set_attr = env_method = lambda *_: None


def make_game(task: str):
    import ale_py

    gymnasium.register_envs(ale_py)
    return gymnasium.make(task, frameskip=1)


def environments(pooled: workloads.Pooled, processes: bool):
    work = pooled.work
    options = {"n_envs": getattr(work, "num_envs", 1), "vec_env_cls": vec_env.SubprocVecEnv if processes else None}
    if pooled.pool == "envpool":
        return FromEnvPool(make_envpool(pooled))
    if pooled.is_atari:
        return vec_env.VecFrameStack(env_util.make_atari_env(lambda: make_game(work.task), **options), 4)
    return env_util.make_vec_env(work.task, **options)


def training(pooled: workloads.Pooled, processes: bool) -> float:
    work, env = pooled.work, environments(pooled, processes)
    torch.set_num_threads(len(os.sched_getaffinity(0)) if pooled.is_atari else 1)  # Small networks are quicker on one.
    policy = "CnnPolicy" if pooled.is_atari else "MlpPolicy"
    if isinstance(work, workloads.PPO):
        model = sb3.PPO(
            policy, env, n_steps=work.rollout, n_epochs=work.epochs, batch_size=work.batch_size, device="cpu"
        )
    else:
        settings = {"buffer_size": work.capacity, "learning_starts": 0, "batch_size": work.batch_size}
        settings |= {"train_freq": work.train_every, "target_update_interval": work.target_every}
        settings |= {} if pooled.is_atari else {"policy_kwargs": {"net_arch": [work.width] * 2}}
        model = getattr(sb3, work.algo.upper())(policy, env, device="cpu", **settings)
    model.learn(0)  # The first reset is not timed.
    began = time.perf_counter()
    model.learn(work.steps, reset_num_timesteps=False)
    return work.steps / (time.perf_counter() - began)


def bare(pooled: workloads.Pooled) -> float:
    """The library's own vector of environments, on actions that are drawn beforehand."""
    work = pooled.work
    width = getattr(work, "num_envs", 1)
    envs = make_envpool(pooled) if pooled.pool == "envpool" else gymnasium.make_vec(work.task, width, "sync")
    actions = np.array([[envs.single_action_space.sample() for _ in range(width)] for _ in range(work.steps // width)])
    envs.reset()
    began = time.perf_counter()
    for action in actions:
        envs.step(action)
    return work.steps / (time.perf_counter() - began)


if __name__ == "__main__":
    pooled, way = workloads.POOLED[sys.argv[1]], sys.argv[2]
    print(bare(pooled) if way == "bare" else training(pooled, processes=way == "processes"))
