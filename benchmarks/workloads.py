"""The work that both sides do. It imports nothing, since the peers have an environment of their own."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DQNWorkload:
    """Plain DQN on CartPole, with batches of 64."""

    width: int
    train_every: int
    updates: int
    steps: int
    learning_starts: int = 1024
    capacity: int = 50_000
    target_every: int = 512


DQN = {
    "dqn-small": DQNWorkload(width=64, train_every=1, updates=1, steps=51_200),
    "dqn-wide": DQNWorkload(width=256, train_every=256, updates=128, steps=25_600),
}
STEPPING = {
    "step-cartpole": "CartPole-v1",
    "step-acrobot": "Acrobot-v1",
    "step-pendulum": "Pendulum-v1",
    "step-mountaincar": "MountainCar-v0",
}
ENVS, STEPS_EACH = 1024, 10_000
"""Stepping includes drawing random actions, observing and resetting."""
TREE_LEAVES, TREE_DRAWS, TREE_CALLS = 2**20, 256, 10_000
