"""Each network learner, small, with features on that have state of their own."""

from tests.support import QUICK

BUSY = *QUICK, "env.num_envs=3", "algo.n_step=3", "algo.train_every=4", "algo.updates=3", "replay.capacity=700"
SMALL = "tuned=none", "net.hidden=[16,16]", "env.num_envs=3", "eval.episodes=3"
VARIANTS = {
    "dqn": (*BUSY, "algo.lr_end=1e-4"),
    "qrdqn": (*BUSY, "algo=qrdqn", "replay=prioritized", "replay.beta_end=1", "normalize.obs=true"),
    "nstep_q": (*SMALL, "algo=nstep_q", "algo.target_every=100"),
    "pqn": (*SMALL, "algo=pqn", "algo.rollout=7", "algo.batch_size=8", "normalize.reward=true"),
    "ppo": (*SMALL, "algo=ppo", "algo.rollout=20", "algo.epochs=2", "algo.batch_size=25", "normalize.obs=true"),
    "a2c": (*SMALL, "algo=a2c", "task=Pendulum-v1", "algo.shared=true", "algo.noise_correlation=0.5"),
    "sac": (*BUSY, "algo=sac", "task=Pendulum-v1", "replay=prioritized", "algo.noise_correlation=0.5"),
    "sac-discrete": (*BUSY, "algo=sac", "normalize.reward=true"),
    "td3": (*BUSY, "algo=td3", "task=Pendulum-v1"),
    "random": ("algo=random", "task=Pendulum-v1", "env.num_envs=2", "eval.episodes=2"),
}
