"""The work that both sides do. It imports nothing, since the peers have an environment of their own."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Replaying:
    """One environment, and two hidden layers of ReLU. DQN is the plain one."""

    algo: str
    task: str
    width: int
    batch_size: int
    steps: int
    learning_starts: int
    target_every: int
    train_every: int = 1
    updates: int = 1
    capacity: int = 50_000


@dataclass(frozen=True)
class PPO:
    """A separate actor and critic, each with two hidden layers of 64."""

    task: str
    activation: str
    num_envs: int
    rollout: int
    epochs: int
    batch_size: int
    rollouts: int

    @property
    def steps(self) -> int:
        return self.rollouts * self.rollout * self.num_envs


TRAINING = {
    "dqn-small": Replaying("dqn", "CartPole-v1", 64, 64, 51_200, 1024, 512),
    "dqn-wide": Replaying("dqn", "CartPole-v1", 256, 64, 25_600, 1024, 512, train_every=256, updates=128),
    "ppo-cartpole": PPO("CartPole-v1", "tanh", num_envs=64, rollout=128, epochs=4, batch_size=512, rollouts=100),
    "ppo-pendulum": PPO("Pendulum-v1", "relu", num_envs=4, rollout=1024, epochs=2, batch_size=256, rollouts=1000),
    "sac-small": Replaying("sac", "Pendulum-v1", 64, 100, 10_000, 100, 1),
    "td3-small": Replaying("td3", "Pendulum-v1", 64, 100, 10_000, 100, 2),
    "sac-wide": Replaying("sac", "Pendulum-v1", 256, 256, 756, 256, 1),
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


@dataclass(frozen=True)
class Solving:
    """Training stops when an evaluation, made `every` so many steps, reaches `score`."""

    algo: str
    task: str
    score: float
    every: int


SOLVING = {
    "dqn-cartpole": Solving("dqn", "CartPole-v1", 475, 2048),
    "ppo-cartpole": Solving("ppo", "CartPole-v1", 475, 2048),
    "ppo-acrobot": Solving("ppo", "Acrobot-v1", -100, 4096),
    "sac-pendulum": Solving("sac", "Pendulum-v1", -200, 500),
}
SOLVING_EPISODES = 100


@dataclass(frozen=True)
class Pooled:
    """Training in a Python pool. An Atari game has the usual pipeline and the Nature network, shared in PPO."""

    pool: str
    work: Replaying | PPO

    @property
    def is_atari(self) -> bool:
        return self.work.task.startswith("ALE/")


_SMALL_PPO = PPO("CartPole-v1", "tanh", num_envs=64, rollout=128, epochs=4, batch_size=512, rollouts=20)
_ATARI_PPO = PPO("ALE/Pong-v5", "relu", num_envs=8, rollout=128, epochs=4, batch_size=256, rollouts=8)
POOLED = {
    "gym-dqn": Pooled("gym", Replaying("dqn", "CartPole-v1", 64, 64, 8192, 0, 512)),
    "gym-ppo": Pooled("gym", _SMALL_PPO),
    "gym-sac": Pooled("gym", Replaying("sac", "HalfCheetah-v5", 64, 100, 2000, 0, 1)),
    "envpool-ppo": Pooled("envpool", _SMALL_PPO),
    "atari-dqn": Pooled("gym", Replaying("dqn", "ALE/Pong-v5", 512, 32, 2000, 0, 1000, train_every=4, capacity=10_000)),
    "atari-ppo": Pooled("gym", _ATARI_PPO),
    "atari-envpool-ppo": Pooled("envpool", _ATARI_PPO),
}
