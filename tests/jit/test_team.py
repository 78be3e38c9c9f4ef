import threading

import numpy as np
import pytest

from rlrun import machine
from rlrun.jit import Array, compiled, kernel, zeros
from rlrun.jit.governor import Governor
from rlrun.jit.system import add, load, spin
from rlrun.jit.team import ASLEEP, LEAST_WORK, Team


@compiled
class Roll:
    """Each part signs, and then waits for `quorum` signatures, which takes that many threads at once."""

    team: Team
    signed: Array
    present: Array
    quorum: int
    faulty: int

    def __init__(self, threads, quorum=0, faulty=-1):
        self.team, self.signed, self.present = Team(threads), zeros(threads, np.int64), zeros(1, np.int64)
        self.quorum, self.faulty = quorum, faulty

    @kernel
    def call(self, work, times):
        for _ in range(times):
            self.present[0] = 0
            self.team.share(self.sign, work)

    @kernel
    def sign(self, part, parts):
        if part == self.faulty:
            raise ValueError("faulty")
        self.signed[part] += 1
        add(self.present, 0, 1)
        turns = 0
        while load(self.present, 0) < self.quorum:
            turns = spin(turns)


def test_each_part_runs_once_and_small_work_is_not_divided():
    roll = Roll(16)
    with roll.team.helped():
        roll.call(100 * LEAST_WORK, 5000)
        roll.call(3 * LEAST_WORK, 10)
        roll.call(LEAST_WORK, 1)
    assert roll.signed.tolist() == [5011, 5010, 5010] + [5000] * 13


def test_helpers_work_beside_the_leader_and_leave_no_thread_behind():
    roll, before = Roll(2, quorum=2), threading.active_count()
    for _ in range(2):
        with roll.team.helped():
            while not roll.team.seats[1, ASLEEP]:  # Until the helper sleeps, so that it must be woken.
                pass
            roll.call(2 * LEAST_WORK, 100)
    assert roll.signed.tolist() == [200, 200] and threading.active_count() == before


def test_the_leader_does_the_parts_of_helpers_that_never_come():
    roll = Roll(4)
    roll.call(4 * LEAST_WORK, 3)
    assert roll.signed.tolist() == [3] * 4


@pytest.mark.parametrize("faulty", [0, 2])
def test_an_error_in_any_part_reaches_the_caller(faulty):
    roll = Roll(3, faulty=faulty)
    with roll.team.helped(), pytest.raises(RuntimeError, match="threads=1"):
        roll.call(3 * LEAST_WORK, 1)


def sizes_used(governor, time_with, windows=3000):
    used = []
    for _ in range(windows):
        used.append(governor.team.size)
        governor.judge(float(time_with(used[-1])))
    return np.array(used[windows // 3 :])


@pytest.mark.parametrize(("most", "best"), [(1, 1), (2, 1), (2, 2), (6, 100), (16, 4), (64, 16)])
def test_the_governor_settles_on_the_quickest_size(most, best):
    random = np.random.default_rng(0)
    used = sizes_used(Governor(Team(most)), lambda size: (1 / size + size / best**2) * random.uniform(1, 1.1))
    assert np.mean(used == min(best, most)) > 0.95


def test_the_governor_leaves_busy_cores_alone_and_takes_them_back_once_they_are_free():
    """On busy cores a second thread wins this run a little time, and costs the other runs more."""
    governor, random = Governor(Team(2)), np.random.default_rng(0)
    assert np.mean(sizes_used(governor, lambda size: 1 / size) == 2) > 0.95
    busy = sizes_used(governor, lambda size: random.choice([1, 3]) if size == 1 else random.uniform(1.2, 2.4))
    assert np.mean(busy == 1) > 0.95
    assert np.mean(sizes_used(governor, lambda size: 1 / size) == 2) > 0.95


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 8),
        ({"cpu.max": "max 100000"}, 8),
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
    ],
)
def test_cores_are_those_of_the_affinity_mask_and_the_containers_quota(files, cores, tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "CGROUP", tmp_path)
    monkeypatch.setattr(machine.os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
    assert machine.cores() == cores
