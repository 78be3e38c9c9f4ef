"""Prints the fastest peer's rate on one workload, compilation left out: python -m benchmarks.peers NAME"""

import sys
import time
from pathlib import Path

from benchmarks import workloads


def seconds_for(function, *arguments) -> float:
    import jax

    compiled = jax.jit(function).lower(*arguments).compile()
    began = time.perf_counter()
    jax.block_until_ready(compiled(*arguments))
    return time.perf_counter() - began


def rejax_dqn(work: workloads.Replaying) -> float:
    import flax.linen
    import jax
    import rejax

    def sample(buffer, count, key):
        rows = jax.random.randint(key, (count,), 0, buffer.num_entries)
        return jax.tree.map(lambda column: column[rows], buffer.data)

    # rejax's own sampler scans the whole buffer for each batch. A plain draw makes it several times as fast.
    rejax.buffers.ReplayBuffer.sample = sample
    agent = rejax.DQN.create(
        env="CartPole-v1",
        total_timesteps=work.steps,
        eval_freq=work.steps,
        skip_initial_evaluation=True,
        num_envs=work.train_every,
        num_epochs=work.updates,
        batch_size=work.batch_size,
        fill_buffer=work.learning_starts,
        buffer_size=work.capacity,
        target_update_freq=work.target_every,
        polyak=0.0,
        ddqn=False,
    )
    policy = rejax.networks.EpsilonGreedyPolicy(rejax.networks.DiscreteQNetwork)
    network = policy(hidden_layer_sizes=(work.width, work.width), action_dim=2, activation=flax.linen.relu)
    agent = agent.replace(agent=network, eval_callback=lambda *_: ())
    return (work.steps - work.learning_starts) / seconds_for(lambda key: agent.train(key)[0], jax.random.PRNGKey(0))


def rejax_ppo(work: workloads.PPO) -> float:
    import jax
    import rejax

    agent = rejax.PPO.create(
        env=work.task,
        total_timesteps=work.steps,
        eval_freq=work.steps,
        skip_initial_evaluation=True,
        agent_kwargs={"activation": work.activation},
        num_envs=work.num_envs,
        num_steps=work.rollout,
        num_epochs=work.epochs,
        num_minibatches=work.num_envs * work.rollout // work.batch_size,
        max_grad_norm=0.5,
    ).replace(eval_callback=lambda *_: ())
    return work.steps / seconds_for(lambda key: agent.train(key)[0], jax.random.PRNGKey(0))


PENDULUM_HEADER = """
#include <rl_tools/rl/environments/pendulum/operations_cpu.h>
namespace pendulum = rl_tools::rl::environments::pendulum;
template <typename T, typename TI>
using ENVIRONMENT_FACTORY = rl_tools::rl::environments::Pendulum<
    pendulum::Specification<T, TI, pendulum::DefaultParameters<T>>>;
"""


def rltools_rate(name: str, work: workloads.Replaying | workloads.PPO) -> float:
    """With its own Pendulum in C++."""
    import rltools

    header = Path(sys.prefix, "pendulum", "environment.h")
    if not header.exists():
        header.parent.mkdir()
        header.write_text(PENDULUM_HEADER)
    if isinstance(work, workloads.PPO):
        algorithm, steps = rltools.PPO, work.steps
        settings = {"STEP_LIMIT": work.rollouts, "N_ENVIRONMENTS": work.num_envs, "N_EPOCHS": work.epochs}
        settings |= {"ON_POLICY_RUNNER_STEPS_PER_ENV": work.rollout, "BATCH_SIZE": work.batch_size}
    else:
        algorithm, steps = getattr(rltools, work.algo.upper()), work.steps - work.learning_starts
        settings = {"STEP_LIMIT": work.steps, "N_WARMUP_STEPS": work.learning_starts}
        for role in "ACTOR", "CRITIC":
            settings |= {f"{role}_HIDDEN_DIM": work.width, f"{role}_BATCH_SIZE": work.batch_size}
    task = {"path": str(header.parent), "action_dim": 1, "observation_dim": 3}
    module = algorithm(
        task, enable_evaluation=False, interface_name=name.replace("-", "_"), EPISODE_STEP_LIMIT=200, **settings
    )
    state, began = module.State(0), time.perf_counter()
    while not state.step():
        pass
    return steps / (time.perf_counter() - began)


def gymnax_stepping(task: str) -> float:
    import gymnax
    import jax

    env, params = gymnax.make(task)
    steps = workloads.STEPS_EACH // 4

    def step_all(carry, key):
        keys = jax.random.split(key, (2, workloads.ENVS))
        actions = jax.vmap(env.action_space(params).sample)(keys[0])
        obs, state, reward, done, _ = jax.vmap(env.step, (0, 0, 0, None))(keys[1], carry[1], actions, params)
        return (obs, state, carry[2] + reward + done), None

    def play(key):
        obs, state = jax.vmap(env.reset, (0, None))(jax.random.split(key, workloads.ENVS), params)
        return jax.lax.scan(step_all, (obs, state, jax.numpy.zeros(workloads.ENVS)), jax.random.split(key, steps))[0]

    return workloads.ENVS * steps / seconds_for(play, jax.random.PRNGKey(0))


def tianshou_tree() -> float:
    import numpy as np
    from tianshou.data import SegmentTree

    random, tree = np.random.default_rng(0), SegmentTree(workloads.TREE_LEAVES)
    tree[np.arange(workloads.TREE_LEAVES)] = random.random(workloads.TREE_LEAVES) + 1e-3
    draws, priorities = random.random((2, workloads.TREE_CALLS, workloads.TREE_DRAWS))
    began = time.perf_counter()
    for draw, priority in zip(draws, priorities, strict=True):
        tree[tree.get_prefix_sum_idx(draw * tree.reduce())] = priority
    return workloads.TREE_CALLS / (time.perf_counter() - began)


if __name__ == "__main__":
    name = sys.argv[1]
    if work := workloads.TRAINING.get(name):
        rejax_rate = rejax_ppo if isinstance(work, workloads.PPO) else rejax_dqn
        print(f"\n{rltools_rate(name, work) if work.task == 'Pendulum-v1' else rejax_rate(work)}")
    else:
        print(gymnax_stepping(workloads.STEPPING[name]) if name in workloads.STEPPING else tianshou_tree())
