"""Trains each preset on ten seeds, scores it in Gymnasium's own environment, and prints a Markdown table: make scores

Name cells to run only those: make scores ONLY=dqn/Acrobot-v1
"""

import multiprocessing
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor

import rlrun
from rlrun.envs.tasks import TASKS
from rlrun.report.statistics import interquartile_mean

SEEDS = range(10)  # The presets were tuned on seeds from 1,000 up.
ZOO = {
    # The mean return and step budget of one run, from benchmark.md of RL Baselines3 Zoo.
    "dqn/CartPole-v1": (500, 50_000),
    "dqn/Acrobot-v1": (-76.6, 100_000),
    "dqn/MountainCar-v0": (-100.8, 120_000),
    "qrdqn/CartPole-v1": (500, 50_000),
    "qrdqn/Acrobot-v1": (-69.1, 100_000),
    "qrdqn/MountainCar-v0": (-106.0, 120_000),
    "a2c/CartPole-v1": (500, 500_000),
    "a2c/Acrobot-v1": (-83.4, 500_000),
    "a2c/MountainCar-v0": (-111.3, 1_000_000),
    "a2c/Pendulum-v1": (-163.0, 1_000_000),
    "a2c/MountainCarContinuous-v0": (91.2, 100_000),
    "ppo/CartPole-v1": (500, 100_000),
    "ppo/Acrobot-v1": (-73.5, 1_000_000),
    "ppo/MountainCar-v0": (-110.4, 1_000_000),
    "ppo/Pendulum-v1": (-172.2, 100_000),
    "ppo/MountainCarContinuous-v0": (88.3, 20_000),
    "ppo/LunarLander-v3": (242.1, 1_000_000),  # The Zoo's is of v2.
    "sac/Pendulum-v1": (-157.0, 20_000),
    "sac/MountainCarContinuous-v0": (94.7, 50_000),
    "td3/Pendulum-v1": (-151.9, 20_000),
    "td3/MountainCarContinuous-v0": (93.5, 300_000),
}


def score(cell: str, seed: int) -> float:
    algo, task = cell.split("/")
    with tempfile.TemporaryDirectory() as folder:
        pool = "env=batched" if task in TASKS else "env=gym"
        run = rlrun.train(f"algo={algo}", f"task={task}", pool, f"seed={seed}", "eval.episodes=0", f"output={folder}")
        assert run.manifest["steps"] <= ZOO[cell][1]
        return run.evaluate("env=gym", episodes=100).mean()


if __name__ == "__main__":
    print("| Preset | Interquartile mean | Worst seed | Zoo | Zoo's steps |\n| --- | --- | --- | --- | --- |")
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as workers:
        for cell in sys.argv[1:] or ZOO:
            scores, (zoo, steps) = list(workers.map(score, [cell] * len(SEEDS), SEEDS)), ZOO[cell]
            print(
                f"| `{cell}` | {interquartile_mean(scores):.1f} | {min(scores):.1f} | {zoo} | {steps:,} |", flush=True
            )
