"""Runs a study's trials. Only this process talks to Optuna: a worker just runs one seed of one trial."""

import contextlib
import math
import sqlite3
import statistics
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import optuna
from optuna.trial import TrialState

from rlrun.errors import BadInput, RunFailed
from rlrun.jit import derive_seed
from rlrun.keys import Values
from rlrun.launchers.orders import Ending, Order
from rlrun.launchers.workers import Workers, Workload, drive
from rlrun.runs import directory
from rlrun.sweeps.running import order_for
from rlrun.tuning.study import TRIALS, Study

DATABASE, NAME = "study.db", "rlrun"
RANDOM_TRIALS, UNPRUNED_TRIALS = 10, 5


@dataclass(frozen=True)
class Outcome:
    number: int
    drawn: Values
    score: float  # Its mean over the seeds that it ran. A failure is infinitely bad, so the sampler learns from it.
    pruned: bool = False
    failure: str | None = None


@dataclass
class _Running:
    trial: optuna.Trial
    drawn: Values
    scores: list[float] = field(default_factory=list)


@contextlib.contextmanager
def searching(study: Study, lower_is_better: bool) -> Iterator["Search"]:
    file, has_runs = study.root / DATABASE, (study.root / TRIALS).exists()
    if not has_runs:
        file.unlink(missing_ok=True)  # A kill can leave it half made, since Optuna takes many steps over that.
    elif not (file.is_file() and file.stat().st_size):  # SQLite would take that for a new one.
        raise BadInput(f"{file} is missing or empty, so the trials are unknown. Restore it, or start a new study.")
    try:
        with contextlib.closing(Search(study, lower_is_better)) as search:
            yield search
    except Exception as error:
        if cause := _database_error(error):
            raise RunFailed(f"{file}: {cause}.") from None
        raise


def _database_error(error: BaseException | None) -> BaseException | None:
    """SQLAlchemy wraps SQLite's own, and Optuna wraps that."""
    while error and not isinstance(error, sqlite3.DatabaseError):
        error = error.__cause__ or error.__context__
    return error


class Search:
    """A trial's seeds run in turn. After each, it is pruned if its mean is worse than the finished trials' median."""

    def __init__(self, study: Study, lower_is_better: bool) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        file = study.root.absolute() / DATABASE
        # Connected by hand, since not every path can be written as a URL.
        self.storage = optuna.storages.RDBStorage(
            f"sqlite:///{DATABASE}", engine_kwargs={"creator": lambda: sqlite3.connect(file, check_same_thread=False)}
        )
        self.study, self.sign = study, -1 if lower_is_better else 1
        direction = "minimize" if lower_is_better else "maximize"
        self.record = optuna.create_study(
            storage=self.storage,
            study_name=NAME,
            direction=direction,
            load_if_exists=True,
        )
        self.seed = study.space.config({}, study.library).run.seed
        if not self.record.trials:
            self.record.enqueue_trial(study.space.starting_point(study.library))

    def count(self, *states: TrialState) -> int:
        return len(self.record.get_trials(deepcopy=False, states=states))

    @property
    def finished(self) -> int:
        return self.count(TrialState.COMPLETE, TrialState.PRUNED)

    def run(self, workers: Workers, workload: Workload, show: Callable[[Outcome, list[str]], None]) -> None:
        """Trials that were cut short go on first. Their finished runs return at once."""
        study_id = self.storage.get_study_id_from_name(NAME)
        cut_short = deque(
            optuna.Trial(self.record, self.storage.get_trial_id_from_study_id_trial_number(study_id, trial.number))
            for trial in self.record.get_trials(states=[TrialState.RUNNING])
        )
        unasked = self.study.trials - self.finished - len(cut_short)
        waiting: deque[Order] = deque()
        running: dict[Order, _Running] = {}

        def queue(state: _Running) -> None:
            job = self.study.trial_job(state.trial.number, state.drawn, len(state.scores))
            waiting.append(order_for(job, self.study.root, self.study.command, self.study.origin, workload))
            running[waiting[-1]] = state

        def fill() -> None:
            nonlocal unasked
            # With all its trials at once, a search would have nothing to learn from.
            while (cut_short or unasked > 0) and len(running) < min(workers.slots, max(2, self.study.trials // 4)):
                unasked -= not cut_short
                trial = cut_short.popleft() if cut_short else self.record.ask()
                self._seed_sampler(trial.number)
                state = _Running(trial, self._drawn(trial))
                try:
                    queue(state)
                except BadInput as error:  # Values that are each allowed can be refused together.
                    show(self._close(state, str(error)), [])

        def on_done(order: Order, ending: Ending) -> None:
            state, failure = running.pop(order), ending.failure
            if ending.disk_failed:  # The trial stays open, for a resume.
                raise RunFailed(f"{order.root} failed: {failure}")
            if not failure:
                state.scores.append(directory.read_manifest(order.root)["score"])
                with warnings.catch_warnings(action="ignore"):  # After a kill, a step is reported again.
                    state.trial.report(statistics.fmean(state.scores), len(state.scores))
            if failure or len(state.scores) == self.study.seeds or self._lags(state.scores):
                show(self._close(state, failure), ending.notices)
                fill()
            else:
                queue(state)

        fill()
        drive(workers, workload, waiting, on_done)

    def _seed_sampler(self, number: int) -> None:
        """Afresh for each trial, so that a study that is resumed draws what it would have drawn."""
        seed = derive_seed(self.seed, f"trial {number}") % 2**32
        with warnings.catch_warnings(action="ignore"):  # Some versions call constant_liar experimental.
            self.record.sampler = optuna.samplers.TPESampler(
                n_startup_trials=RANDOM_TRIALS, seed=seed, constant_liar=True
            )

    def _lags(self, scores: list[float]) -> bool:
        """Optuna's MedianPruner would judge by the best mean so far, so one lucky first seed would save a trial."""
        complete = self.record.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        others = [trial.intermediate_values[len(scores)] for trial in complete if "failure" not in trial.user_attrs]
        return len(others) >= UNPRUNED_TRIALS and self.sign * (statistics.fmean(scores) - statistics.median(others)) < 0

    def _drawn(self, trial: optuna.Trial | optuna.trial.FrozenTrial) -> Values:
        return {key: each.draw(trial, key) for key, each in self.study.space.ranges.items()}

    def _close(self, state: _Running, failure: str | None) -> Outcome:
        score = -self.sign * math.inf if failure else statistics.fmean(state.scores)
        pruned = not failure and len(state.scores) < self.study.seeds
        if failure:
            state.trial.set_user_attr("failure", failure)
        self.record.tell(state.trial, None if pruned else score, TrialState.PRUNED if pruned else TrialState.COMPLETE)
        return Outcome(state.trial.number, state.drawn, score, pruned, failure)

    def winner(self) -> Outcome:
        best = max(self.record.get_trials(states=[TrialState.COMPLETE]), key=lambda trial: self.sign * trial.values[0])
        if failure := best.user_attrs.get("failure"):
            raise RunFailed(f"Every trial failed. The first did because {failure}")
        return Outcome(best.number, self._drawn(best), best.values[0])

    def failures(self) -> int:
        return sum("failure" in trial.user_attrs for trial in self.record.trials)

    def close(self) -> None:
        with contextlib.suppress(Exception):
            self.storage.engine.dispose()
