"""weiss-sim's pool behind a batch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import weiss_sim

from rlrun.contract import Batch, Status
from rlrun.contract.game import SEATS, GameBatch
from rlrun.envs.faults import Fault
from rlrun.envs.pool import Pool
from rlrun.envs.weiss.rules import Rules
from rlrun.jit import Array, Spaced, compiled, copy, kernel, zeros

COMPONENTS = "terminal", "damage", "level", "board", "no_progress"
NOTES = (
    ("decision_kind", np.int8),
    ("engine_status", np.uint8),
    ("decision_id", np.uint32),
    *((f"reward_{name}", np.float32) for name in COMPONENTS),
    ("engine_spec_hash", np.uint64),
    ("state_fingerprint", np.uint64),
)
ERRORS = (
    "",
    "StackAutoResolveCap",
    "TriggerQuiescenceCap",
    "Panic",
    "ActionError",
    "InvariantViolation",
    "ResetError",
    "ResetPanic",
)
PASS = weiss_sim.PASS_ACTION_ID


@compiled
class Exchange:
    """Copies between the batch and the engine's buffers, which each of its calls overwrites for every game."""

    batch: GameBatch
    played: Array  # Each open game's actions.
    # The engine's.
    actions: Array
    obs: Array
    ids: Array
    offsets: Array
    components: Array
    terminated: Array
    truncated: Array
    actor: Array
    kind: Array
    number: Array
    status: Array
    # The batch's notes.
    noted_kind: Spaced
    noted_number: Spaced
    noted_status: Spaced
    noted_components: Spaced
    fingerprinted: Array

    def __init__(self, batch: GameBatch, buffers: Any, components: Array) -> None:
        self.batch, self.components, records = batch, components, batch.records
        self.played, self.fingerprinted = zeros((batch.size, batch.max_steps), np.uint16), zeros(batch.size, bool)
        self.actions, self.obs, self.ids = buffers.actions, buffers.obs, buffers.legal_ids
        self.offsets, self.terminated, self.truncated = buffers.legal_offsets, buffers.terminated, buffers.truncated
        self.actor, self.kind, self.number = buffers.actor, buffers.decision_kind, buffers.decision_id
        self.status, self.noted_status = buffers.engine_status, records["engine_status"]
        self.noted_kind, self.noted_number = records["decision_kind"], records["decision_id"]
        first, strides = records["reward_terminal"], (records.itemsize, components.itemsize)
        self.noted_components = np.lib.stride_tricks.as_strided(first, components.shape, strides)

    @kernel
    def idle(self) -> None:
        """The engine steps every game, so those that nobody is playing take their first legal action."""
        for row in range(self.batch.size):
            self.actions[row] = self.ids[self.offsets[row]] if self.offsets[row] < self.offsets[row + 1] else PASS

    @kernel
    def give_actions(self) -> None:
        batch = self.batch
        if batch.asking < batch.size:
            self.idle()
        for row in range(batch.size):
            if batch.asks[row]:
                self.actions[row] = self.played[row, batch.t[row]] = batch.action[row, 0]
                self.noted_kind[row], self.noted_number[row] = self.kind[row], self.number[row]

    @kernel
    def take_outcomes(self) -> bool:
        """Returns whether any row needs a fingerprint."""
        batch, every, wanted = self.batch, self.batch.recorded_every, False
        for row in range(batch.size):
            self.fingerprinted[row] = False
            if batch.asks[row] and self._take(row):
                parts = self.components[row]
                copy(self.noted_components[row], parts)
                shared = 0.0 + parts[0] + parts[1] + parts[2] + parts[3]  # The penalty is the mover's alone.
                batch.reward[row], batch.other_reward[row] = shared + parts[4], 0.0 - shared
                batch.terminated[row], batch.truncated[row] = self.terminated[row], self.truncated[row]
                ends = batch.ends(row) or batch.t[row] + 1 >= batch.max_steps
                self.fingerprinted[row] = every == 1 or (every > 1 and ends and batch.episode[row] % every == 0)
                wanted |= self.fingerprinted[row]
        return wanted

    @kernel
    def take_starts(self) -> None:
        for i in range(self.batch.starts):
            self._take(self.batch.starting[i])

    def _take(self, row: int) -> bool:
        batch, ids = self.batch, self.ids[self.offsets[row] : self.offsets[row + 1]]
        self.noted_status[row] = self.status[row]
        if self.status[row]:
            batch.break_row(row, Status.RAISED.value)
            return False
        copy(batch.obs[row], self.obs[row])
        batch.actor[row], legal = self.actor[row], batch.legal[row]
        legal[0] = len(ids)
        for count in range(len(ids)):  # An insertion sort, as they come nearly in order.
            place = count + 1
            while place > 1 and legal[place - 1] > ids[count]:
                legal[place], place = legal[place - 1], place - 1
            legal[place] = ids[count]
        return True

    @kernel
    def judge(self) -> None:
        """Shaping has no say in who has won."""
        for row in range(self.batch.size):
            self.batch.outcome[row] = np.sign(self.components[row, 0]) * (1 - 2 * self.batch.mover[row])


class WeissPool(Pool):
    """The engine cannot be saved, so a resume plays the open games again from their seeds and actions."""

    batch: GameBatch

    def __init__(self, rules: Rules, threads: int, batch: GameBatch) -> None:
        self.batch, (self.engine, self.buffers) = batch, rules.engine(batch.size, threads)
        self.buffers.reset()
        self.detailed = weiss_sim.make_batch_out_debug(self.engine) if rules.is_shaped else None
        components = self.detailed.reward_components if self.detailed else zeros((batch.size, len(COMPONENTS)))
        self.exchange, self.terminal_rewards = Exchange(batch, self.buffers, components), components[:, 0]
        self.fingerprints, batch.records["engine_spec_hash"] = batch.records["state_fingerprint"], weiss_sim.SPEC_HASH

    def step(self) -> None:
        batch, exchange = self.batch, self.exchange
        exchange.give_actions()
        self._step_engine()
        if exchange.take_outcomes():
            self.fingerprints[:] = self.engine.state_fingerprint_batch() * exchange.fingerprinted
        elif batch.recorded_every:
            self.fingerprints[:] = 0
        if batch.close_step():
            self.reset_rows()
        if self.detailed:
            exchange.judge()

    def _step_engine(self) -> None:
        """Only its slower step tells a reward's components. Without shaping, all but the first are 0."""
        buffers = self.buffers
        if not self.detailed:
            buffers.step(buffers.actions)
            self.terminal_rewards[:] = buffers.rewards
            return
        self.engine.step_debug_into(buffers.actions, self.detailed)
        self.engine.legal_action_ids_into(buffers.legal_ids, buffers.legal_offsets)
        for name in "obs", "terminated", "truncated", "actor", "decision_kind", "decision_id", "engine_status":
            getattr(buffers, name)[:] = getattr(self.detailed, name)

    def _deal(self, rows: Array) -> None:
        if len(rows):
            self.buffers.reset_indices_with_episode_seeds(rows.tolist(), self.batch.episode_seed[rows].tolist())

    def reset_rows(self) -> None:
        self._deal(self.batch.starting[: self.batch.starts])
        self.exchange.take_starts()
        self.batch.check()

    def take_faults(self) -> list[Fault]:
        codes = self.exchange.noted_status
        rows = np.flatnonzero((self.batch.status >= Status.RAISED) & (codes > 0)).tolist()
        names = dict(enumerate(ERRORS))
        return [
            Fault(row, Status.RAISED, f"has engine status {codes[row]} ({names.get(codes[row], 'unknown')})")
            for row in rows
        ]

    def snapshot(self) -> dict[str, Array]:
        played = self.exchange.played[:, : self.batch.t.max()]
        return super().snapshot() | {"actions": played.copy(), "fingerprints": self.engine.state_fingerprint_batch()}

    def restore(self, snapshot: Mapping[str, Array]) -> bool:
        """All games step together, so the shorter ones are dealt later."""
        super().restore(snapshot)
        actions, lengths = snapshot["actions"], self.batch.t
        self.exchange.played[:, : actions.shape[1]] = actions
        for left in range(actions.shape[1], 0, -1):
            self._deal(np.flatnonzero(lengths == left))
            self.exchange.idle()
            begun = np.flatnonzero(lengths >= left)
            self.buffers.actions[begun] = actions[begun, lengths[begun] - left]
            self._step_engine()
        self._deal(np.flatnonzero(lengths == 0))
        same = self.engine.state_fingerprint_batch() == snapshot["fingerprints"]
        return bool((same | (self.batch.status >= Status.RAISED)).all())


class Heuristic:
    def __init__(self, profile: str, pool: WeissPool, batch: Batch) -> None:
        self.profile, self.engine, self.batch = profile, pool.engine, batch

    def act(self) -> None:
        rows = np.flatnonzero(self.batch.asks)
        games, actions = (rows // SEATS).astype(np.uint32), np.zeros(len(rows), np.uint16)
        self.engine.choose_heuristic_public_profile_actions_into(games, actions, self.profile)
        self.batch.action[rows, 0] = actions
