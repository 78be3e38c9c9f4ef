from pathlib import Path
from types import SimpleNamespace

from rlrun.config.compose import compose_run
from rlrun.config.library import Library
from rlrun.config.overrides import parse
from rlrun.training.assembly import Assembly
from rlrun.training.plan import Plan

SMALL = f"task={Path(__file__).with_name('tasks.py')}:Small"
FORCED = SMALL.removesuffix("Small") + "Forced"
POWERS = "basis=polynomial basis.order=2"
LIBRARY = Library()


def plan(*words):
    """Each word may hold several overrides. The task's path, which may have spaces, stands alone."""
    overrides = [each for word in words for each in ([word] if ".py:" in word else word.split())]
    return Plan(compose_run(parse(["tuned=none", *overrides]), LIBRARY), Path.cwd())


def parts(*words):
    return Assembly(plan(*words)).lanes[0]


def play(lane, turns, start=True):
    """Returns the transitions, in the order in which they were learned from."""
    batch, learner, seen = lane.batch, lane.learner, []
    if start:
        lane.pool.start()
    for _ in range(turns):
        learner.act()
        obs, actions, times = batch.obs[:, 0].tolist(), batch.action[:, 0].tolist(), batch.t.tolist()
        lane.pool.step()
        learner.observe()
        for env in range(batch.size):
            following = (batch.final_obs if batch.ends(env) else batch.obs)[env, 0]
            step = SimpleNamespace(env=env, obs=obs[env], action=actions[env], first=times[env] == 0, next=following)
            step.reward, step.terminated, step.ends = batch.reward[env], batch.terminated[env], batch.ends(env)
            step.next_action = learner.path.action[learner.path.newest[env]]
            seen.append(step)
    return seen


def learned(turns, *words):
    lane = parts(*words)
    steps = play(lane, turns)
    return lane.learner.weights()["values"], steps
