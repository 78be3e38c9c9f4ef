"""Drives a run in slices, and between them measures, evaluates and saves."""

import logging
from collections.abc import Sequence

from rlrun.algos.agent import Weights
from rlrun.errors import BadInput, Interrupted, RunFailed, disk_trouble, first_line
from rlrun.jit import Array
from rlrun.jit.linker import working_seconds
from rlrun.runs import checkpoints
from rlrun.stages.episodes import BUFFER_ROWS
from rlrun.trainers.loop import Alarm
from rlrun.training.assembly import in_lane
from rlrun.training.evaluation import Trial
from rlrun.training.faults import FaultLedger, Record, TooManyFaults
from rlrun.training.journal import Journal
from rlrun.training.listeners import Listener, Start
from rlrun.training.plan import Plan
from rlrun.training.signals import StopRequest

log = logging.getLogger(__name__)

CHECKPOINT_SHARE = 0.05


class _Stopped(Exception):
    """A signal has been heard, and the parts are in a state that can be saved."""


def _next_multiple(every: int, after: int) -> int:
    return (after // every + 1) * every


class Supervisor:
    def __init__(self, plan: Plan, journal: Journal, listeners: Sequence[Listener], stop: StopRequest) -> None:
        self.plan, self.config, self.journal, self.stop = plan, plan.config, journal, stop
        self.listeners = [*plan.listeners, *listeners]
        self.parts, self.progress, self.trainer = journal.parts, journal.progress, journal.parts.trainer
        self.metrics_every, self.eval_every = int(self.config.record.metrics_every), int(self.config.eval.every)
        self.began = working_seconds() - self.progress.seconds
        self.checkpoint_due = self.progress.seconds + self.config.checkpoint.seconds
        self.closed = False

    @property
    def faults(self) -> FaultLedger:
        """Keeping one would make a cycle, which would hold a finished run's store in memory."""
        return FaultLedger(self.config.env.fault_budget(), self.progress.faults, self._note_fault)

    def run(self) -> None:
        """Returns once the run has finished, and otherwise raises `Interrupted` or `RunFailed`."""
        root = self.journal.root
        try:
            with self.stop.listening(root):
                self._open()
                try:
                    self._train()
                    self._finish()
                except _Stopped:
                    self._checkpoint()
                    raise Interrupted(self.stop.signal_number(), root) from None
                except TooManyFaults:
                    self._checkpoint()
                    raise
        except KeyboardInterrupt:
            if self.journal.manifest["status"] == "running":
                self.journal.update_manifest(status="interrupted")
            raise
        except (Exception, SystemExit) as error:
            ours = isinstance(error, RunFailed)
            reason = (
                str(error) if ours else f"{disk_trouble(error) or first_line(error)}, after step {self.trainer.steps}"
            )
            self.journal.fail(reason)
            failure = RunFailed(f"{root} failed: {reason}.")
            failure.__notes__ = getattr(error, "__notes__", []) if ours else []
            raise failure from (None if ours else error)
        finally:
            for listener in self.listeners:
                try:
                    listener.on_end(self.journal.manifest)
                except Exception as error:  # The run has ended, and the other listeners must still hear of it.
                    log.warning(f"{type(listener).__name__}.on_end raised {first_line(error)}")

    def _open(self) -> None:
        spacing, tree = self.plan.episode_spacing, self.config.to_tree()
        self.journal.manifest["trajectories"] = {
            "recorded": {0: "none", 1: "all"}.get(spacing, "some"),
            "every": spacing,
        }
        self.journal.open(tree)
        if spacing > 1:
            log.info(f"record.trajectories=auto keeps one episode in {spacing:,}, since all would pass 1 GiB.")
        for lane in self.parts.lanes:
            if not self.journal.resumed:
                lane.pool.start()
            elif not lane.pool.restore(checkpoints.read(self.journal.root, checkpoints.LAST, in_lane("pool", lane))):
                reason = "the task did not repeat its open episodes on a resume, so new ones were started"
                self.journal.mark_inexact(reason)
                lane.batch.status[:] = lane.batch.faults = 0
                lane.pool.start()
        if not (self.journal.resumed or any(lane.batch.flaws for lane in self.parts.lanes)):
            self.journal.checkpoint()
        for listener in self.listeners:
            listener.on_start(Start(self.journal.root, tree, self.trainer.steps))

    def _train(self) -> None:
        with Alarm() as alarm, self.parts.team.helped():
            while True:
                for lane in self.parts.lanes:
                    self.faults.settle(lane.pool)
                self._count_episodes()
                steps, caught_up = self.trainer.steps, not self.trainer.owes_updates()
                trailing = self.trainer.overlaps and steps < min(self._last_step(), self._evaluation_due())
                if steps >= self._metrics_due() and (caught_up or trailing):
                    self._measure()
                if caught_up and steps >= self._evaluation_due():
                    self._evaluate(final=False)
                if caught_up and steps >= self._last_step():
                    return
                if self.progress.seconds >= self.checkpoint_due:
                    self._checkpoint()
                until = int(min(self._last_step(), self._metrics_due(), self._evaluation_due()))
                self.trainer.run_slice(until, alarm.rewound())
                if episodes := self.journal.collect():
                    for listener in self.listeners:
                        listener.on_episodes(episodes)
                self._between_slices()

    def _count_episodes(self) -> None:
        """The logs end a slice at the step that reaches `stop.episodes`."""
        if self.config.stop.episodes:
            left = self.config.stop.episodes - self.progress.episodes - self.progress.recent_episodes
            self._finish_if([left <= 0])
            for lane in self.parts.lanes:
                lane.episodes.limit = min(max(left, 1), BUFFER_ROWS)

    def _note_fault(self, fault: Record) -> None:
        self.journal.record_fault(fault)
        if self.config.names["env"] not in ("batched", "weiss"):
            self.journal.mark_inexact("an environment had a fault, which may not recur")
        for listener in self.listeners:
            listener.on_fault(fault)

    def _last_step(self) -> int:
        return self.trainer.steps if self.progress.stopped_with_budget == self.plan.last_step else self.plan.last_step

    def _metrics_due(self) -> int:
        return _next_multiple(self.metrics_every, self.progress.measured_at)

    def _evaluation_due(self) -> float:
        evaluates = self.eval_every and self.config.eval.episodes
        return _next_multiple(self.eval_every, self.progress.evaluated_at) if evaluates else float("inf")

    def _between_slices(self) -> None:
        self.progress.seconds = working_seconds() - self.began
        for listener in self.listeners:
            listener.on_progress(self.trainer.steps, self.progress.seconds)
        if self.stop.signal_number():
            raise _Stopped

    def _measure(self) -> None:
        row = self.journal.record_metrics()
        self._finish_if([listener.on_metrics(row) for listener in self.listeners])

    def _finish_if(self, answers: list[bool | None]) -> None:
        if any(answers):
            self.progress.stopped_with_budget = self.plan.last_step

    def _evaluate(self, final: bool) -> float:
        policy, error = self.parts.policy(), self.plan.value_error
        score = error(policy) if error else self.journal.record_evaluation(self._play(policy, final), final)
        if not final:
            self.journal.note_score(score, policy, lower_is_better=bool(error))
        self._finish_if([listener.on_evaluation(self.trainer.steps, score, final) for listener in self.listeners])
        return score

    def _play(self, policy: Weights, final: bool) -> dict[str, Array]:
        config = self.config
        count = config.eval.episodes if final else min(config.eval.episodes, config.eval.periodic_episodes)
        plan, longest, reading = self.plan, self.progress.longest_episode, self.plan.task.spaces.reading
        trial = Trial(config, plan.eval_task, plan.origin, policy, reading, plan.judge, config.run.seed, longest)
        try:
            return trial.play(count, self.faults, final, self._between_slices)
        except BadInput as error:  # The run's files have been written.
            raise RunFailed(str(error).removesuffix(".")) from None

    def _checkpoint(self) -> None:
        if self.closed:  # The last one stands.
            return
        self.journal.mark_inexact(self.parts.lanes[0].learner.why_inexact())
        began = working_seconds()
        self.journal.checkpoint()
        for listener in self.listeners:
            listener.on_checkpoint(self.trainer.steps)
        pause = max(self.config.checkpoint.seconds, (working_seconds() - began) * (1 / CHECKPOINT_SHARE - 1))
        self.checkpoint_due = working_seconds() - self.began + pause

    def _finish(self) -> None:
        """The closing rows come after the last checkpoint, so a resume that extends the run removes them."""
        self._checkpoint()
        self.parts.close()
        self.closed = True
        if not self.parts.lanes[0].pool.repeats_itself():
            self.journal.mark_inexact("the task does not repeat an episode from its seed and actions")
        score = self._evaluate(final=True) if self.config.eval.episodes or self.plan.value_error else None
        if self.progress.measured_at < self.trainer.steps:
            self._measure()
        if (self.config.uses("net") or self.config.uses("basis")) and not self.trainer.metrics()["updates"]:
            log.warning(f"The run ended before {self._first_update()}, so nothing was learned. Raise steps.")
        for place in course.unfinished() if (course := self.parts.lanes[0].curriculum) else ():
            log.warning(f"The run ended with {place}, so it never trained on the last.")
        self.journal.finish(score, working_seconds() - self.began)

    def _first_update(self) -> str:
        algo = self.config.algo
        if self.trainer.steps <= getattr(algo, "learning_starts", 0):
            return "algo.learning_starts"
        if self.plan.company and hasattr(algo, "rollout"):
            return "the learner's own moves had filled algo.rollout"
        return "the first update"
