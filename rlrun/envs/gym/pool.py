"""Gymnasium environments behind a batch."""

import contextlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from rlrun.contract import Batch
from rlrun.contract.draws import Draws, notes_for
from rlrun.envs import infos
from rlrun.envs.faults import Fault
from rlrun.envs.gym.rows import Rows
from rlrun.envs.gym.slot import Recipe
from rlrun.envs.gym.squad import Squad, Start, Trace
from rlrun.envs.pool import Pool, global_streams_kept
from rlrun.errors import RunFailed
from rlrun.jit import Array

WITNESS_STEPS = 1000


class GymPool(Pool):
    """Environments cannot be saved, so a resume plays the open episodes again from their seeds and actions."""

    def __init__(self, recipe: Recipe, workers: int, batch: Batch) -> None:
        self.recipe, self.batch = recipe, batch
        self.workers = min(-(-workers // batch.lanes), batch.size)
        self.rows, self.every_row = Rows.of(batch, self.workers or 1), range(batch.size)
        self.played, self.actions = [bytearray() for _ in self.every_row], [row.data for row in batch.action]
        self.asks, self.starting, self.seeds, self.t = (
            each.data for each in (batch.asks, batch.starting, batch.episode_seed, batch.t)
        )
        if varied := recipe.varied:
            lessons = {name: each.samplers for name, each in varied.items()}
            self.draws = Draws(batch, lessons, [each.is_whole for each in varied.values()])
        self.begun = np.zeros(batch.size, bool)
        self.faults: list[Fault] = []
        self.witness: Trace | None = None  # The start of a recent episode.
        self.last_sums: dict[int, infos.Sums] | None = None  # Once it is closed.
        self.squad = self._muster()
        if faults := self.squad.open(self.every_row):
            self.squad.close()
            raise RunFailed(f"environment {faults[0].row} {faults[0].what}")

    def _muster(self) -> Any:
        if not self.workers:
            return Squad(self.recipe, self.rows, self.every_row, self.batch.task_steps)
        from rlrun.envs.gym.crew import Crew

        return Crew(self.recipe, self.rows, self.batch.task_steps, self.workers, self._open_trace)

    def _start(self, row: int) -> Start:
        return self.seeds[row], self.recipe.named(self.draws.values[row].tolist()) if self.draws else {}

    def _trace(self, row: int) -> Trace:
        return Trace(self._start(row), bytes(self.played[row]), int(self.rows.checksum[row]))

    def _open_trace(self, row: int) -> Trace | None:
        return self._trace(row) if self.begun[row] and self.asks[row] and not self.batch.is_broken(row) else None

    def _note(self, faults: list[Fault]) -> None:
        for fault in faults:
            self.batch.break_row(fault.row, fault.status)
        self.faults += faults

    def step(self) -> None:
        batch, played, actions = self.batch, self.played, self.actions
        rows = self.every_row if batch.asking == batch.size else np.flatnonzero(batch.asks).tolist()
        if self.draws:
            self.draws.note()
        if faults := self.squad.step(rows):
            self._note(faults)
        for row in rows:
            played[row] += actions[row]
        t = self.t[0] + 1
        ends = batch.terminated[0] or batch.truncated[0] or t == batch.max_steps
        if (t == WITNESS_STEPS or (ends and t < WITNESS_STEPS)) and self.asks[0] and not faults:
            self.witness = self._trace(0)
        if batch.close_step():
            self.reset_rows()

    def reset_rows(self) -> None:
        if self.draws:
            self.draws.draw_starting()
        starts = {row: self._start(row) for row in self.starting[: self.batch.starts]}
        self._note(self.squad.reset(starts))
        for row in starts:
            self.played[row], self.begun[row] = bytearray(), True
        self.batch.check()

    def take_faults(self) -> list[Fault]:
        faults, self.faults = self.faults, []
        return faults

    def _take_sums(self) -> dict[int, infos.Sums]:
        if self.last_sums is None:
            return self.squad.swap_sums({})
        sums, self.last_sums = self.last_sums, {}
        return sums

    def take_infos(self) -> list[infos.Sums]:
        return list(self._take_sums().values())

    def picture(self) -> Any:
        return self.squad.picture()

    def snapshot(self) -> dict[str, Array]:
        self.squad.swap_sums(sums := self.squad.swap_sums({}))
        played = (self.played[row][: self.t[row] * self.actions[row].nbytes] for row in self.every_row)
        return super().snapshot() | {
            "actions": np.frombuffer(b"".join(played), np.uint8),
            "checksums": self.rows.checksum.copy(),
            "infos": np.array(json.dumps(list(sums.items()))),
        }

    def restore(self, snapshot: Mapping[str, Array]) -> bool:
        super().restore(snapshot)
        self.squad.swap_sums(dict(json.loads(snapshot["infos"].item())) if "infos" in snapshot else {})
        actions = np.split(snapshot["actions"], np.cumsum(self.batch.t * self.batch.action[0].nbytes)[:-1])
        self.played, self.rows.checksum[:] = list(map(bytearray, actions)), snapshot["checksums"]
        strayed = self.squad.replay({row: self._trace(row) for row in self.every_row if not self.batch.is_broken(row)})
        self.batch.terminated[:] = self.batch.truncated[:] = False
        self.begun[:] = not strayed
        return not strayed

    def repeats_itself(self) -> bool:
        """A new environment also shows up any state that leaks from one episode into the next."""
        own, notes = self.batch, notes_for(self.recipe.varied)
        batch = type(own)(own.spaces, 1, max_steps=own.task_steps, skip=own.skip, notes=notes)
        with (
            contextlib.suppress(RunFailed),
            global_streams_kept(),
            contextlib.closing(GymPool(self.recipe, self.workers, batch)) as spare,
        ):
            return not spare.squad.replay({0: self.witness or self._trace(0)}, True)
        return False

    def close(self) -> None:
        if self.last_sums is None:
            try:
                self.last_sums = self._take_sums()
            finally:
                self.squad.close()
