"""Runs experiment=zoo, and prints its scores beside the Zoo's as a Markdown table: make scores

Overrides narrow or change it: make scores ONLY="variant=dqn task=Acrobot-v1"
"""

import subprocess
import sys

import rlrun

ZOO = {
    # The mean return and step budget of one run, from benchmark.md of RL Baselines3 Zoo.
    "dqn/CartPole-v1": (500, 50_000),
    "dqn/Acrobot-v1": (-76.6, 100_000),
    "dqn/MountainCar-v0": (-100.8, 120_000),
    "dqn/LunarLander-v3": (154.4, 100_000),  # The Zoo's LunarLander is v2.
    "qrdqn/CartPole-v1": (500, 50_000),
    "qrdqn/Acrobot-v1": (-69.1, 100_000),
    "qrdqn/MountainCar-v0": (-106.0, 120_000),
    "a2c/CartPole-v1": (500, 500_000),
    "a2c/Acrobot-v1": (-83.4, 500_000),
    "a2c/MountainCar-v0": (-111.3, 1_000_000),
    "a2c/Pendulum-v1": (-163.0, 1_000_000),
    "a2c/MountainCarContinuous-v0": (91.2, 100_000),
    "a2c/LunarLander-v3": (155.8, 200_000),
    "ppo/CartPole-v1": (500, 100_000),
    "ppo/Acrobot-v1": (-73.5, 1_000_000),
    "ppo/MountainCar-v0": (-110.4, 1_000_000),
    "ppo/Pendulum-v1": (-172.2, 100_000),
    "ppo/MountainCarContinuous-v0": (88.3, 20_000),
    "ppo/LunarLander-v3": (242.1, 1_000_000),
    "sac/Pendulum-v1": (-157.0, 20_000),
    "sac/MountainCarContinuous-v0": (94.7, 50_000),
    "td3/Pendulum-v1": (-151.9, 20_000),
    "td3/MountainCarContinuous-v0": (93.5, 300_000),
}


def table(sweep: str) -> None:
    print("| Preset | Interquartile mean | Worst seed | Zoo | Zoo's steps |\n| --- | --- | --- | --- | --- |")
    groups = {f"{group.name}/{group.task}": group for group in rlrun.compare(sweep).groups.itertuples()}
    for cell, (zoo, steps) in ZOO.items():
        if group := groups.get(cell):
            assert group.steps <= steps
            print(f"| `{cell}` | {group.iqm:.1f} | {min(group.scores):.1f} | {zoo} | {steps:,} |")


if __name__ == "__main__":
    command = [sys.executable, "-m", "rlrun", "train", "experiment=zoo", *sys.argv[1:]]
    table(subprocess.check_output(command, text=True).splitlines()[-1])
