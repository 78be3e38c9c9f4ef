"""What threads gain, and what they cost on a busy machine. Each row compares two ways of doing the same work."""

import statistics
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import gymnasium

from benchmarks.process import run

QUIET = "train", "tuned=none", "eval.episodes=0", "record.trajectories=none"
BUSY = {
    "small": (*QUIET, "algo=sac", "task=Pendulum-v1", "steps=12000"),
    "wide": (*QUIET, "net.hidden=[256,256]", "steps=12000"),
}
A3C = *QUIET, "algo=a2c", "env.num_envs=16", "algo.rollout=16", "steps=3e6"
SLOW = *QUIET, "env=gym", f"task={__file__}:SlowCartPole", "net.hidden=[512,512]", "algo.learning_starts=0"
SLOW += "algo.train_every=1", "steps=2500", "threads=1"


class SlowCartPole(gymnasium.Wrapper):
    """Waits a millisecond in each step, as for a simulator in another process."""

    def __init__(self):
        super().__init__(gymnasium.make("CartPole-v1"))

    def step(self, action):
        time.sleep(0.001)
        return super().step(action)


def measure(rounds: int) -> Iterator[tuple[str, str, str]]:
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(4) as starters:

        def seconds(*arguments: str, copies: int = 1) -> float:
            began = time.perf_counter()
            list(starters.map(lambda _: run(folder, *arguments), range(copies)))
            return time.perf_counter() - began

        def ratio(first, second) -> str:
            second(), first()  # Fills the cache.
            return f"{statistics.median(first() / second() for _ in range(rounds)):.2f}"

        for name, command in BUSY.items():

            def at_once(*more: str, command=command) -> float:
                return seconds(*command, *more, copies=4)

            in_turn = ratio(at_once, lambda command=command: 4 * seconds(*command))
            yield f"Four {name} runs at once, over four in turn", in_turn, "1.3"
            yield "The same, over four at once with `threads=1`", ratio(at_once, lambda: at_once("threads=1")), ""
        a3c = ratio(lambda: seconds(*A3C, "trainer=async"), lambda: seconds(*A3C, "threads=1"))
        yield "`a2c` with `trainer=async`, over `threads=1`", a3c, ""
        overlapped = ratio(lambda: seconds(*SLOW, "trainer=threaded"), lambda: seconds(*SLOW))
        yield "`trainer=threaded` over `sync`, with steps and updates of about 1 ms", overlapped, ""
