"""What `eval` prints: of one run, or of a round robin among several."""

import itertools
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rich import box
from rich.table import Table

from rlrun.api import Run
from rlrun.cli.console import results_console
from rlrun.cli.screen import prints_as_progress
from rlrun.errors import BadInput
from rlrun.games.record import Record
from rlrun.report.text import plain
from rlrun.training.opponents import HUMAN

HUMAN_GAMES = 2


def evaluate(run: Run, overrides: list[str], as_json: bool, **options: Any) -> None:
    plays = any(value is not None for key, value in options.items() if key != "checkpoint")
    if run.manifest.get("score_is") == "value_error" and not plays:
        error = run.value_error(*overrides, checkpoint=options["checkpoint"])
        summary = {"mean": error, "episodes": 0, "returns": [], "score_is": "value_error"}
        print(json.dumps(summary) if as_json else f"value error {error:.6g}")
        return
    with prints_as_progress():
        rows = (
            _against_human(run, overrides, **options)
            if options["opponent"] == HUMAN
            else run.play(*overrides, **options)
        )
    if rows is None:
        return
    returns, record = rows["episode_return"], Record.of(rows) if "outcome" in rows else None
    if as_json:
        summary = {"mean": float(returns.mean()), "episodes": len(returns), "returns": returns.tolist()}
        print(json.dumps(summary | (asdict(record) if record else {})))
        return
    spread = f"deviation {returns.std():.4g}, from {returns.min():.6g} to {returns.max():.6g}"
    print(f"mean return {returns.mean():.6g} over {len(returns):,} episodes ({spread})")
    if record:
        print(plain(f"against {options['opponent'] or run.config['eval']['opponent']}: {record}").plain)


def _against_human(run: Run, overrides: list[str], episodes: int | None, video: Path | None, **options: Any) -> Any:
    from rlrun.cli import human

    if video or options.pop("record"):
        raise BadInput("A game against a person takes no --video or --record.")
    asked = [] if any(each.startswith("eval.opening=") for each in overrides) else ["eval.opening=0"]
    options["opponent"] = "random"
    trial = run.trial(*asked, *overrides, episodes=episodes, **options)
    return human.play(trial, episodes or HUMAN_GAMES)


def round_robin(paths: list[Path], runs: list[Run], overrides: list[str], as_json: bool, **options: Any) -> None:
    if options.pop("opponent") or options.pop("video") or options.pop("record") or options["checkpoint"] != "last":
        raise BadInput("A round robin is among the runs' last policies, without --opponent, --video or --record.")
    if len({run.path.resolve() for run in runs}) < len(runs):
        raise BadInput("A run is named twice.")
    pairs = list(itertools.combinations(range(len(runs)), 2))
    for first, second in pairs:  # So that no pair is refused after others have played.
        try:
            runs[first].trial(*overrides, opponent=runs[second].path, **options)
        except BadInput as error:
            reason = str(error).replace(f"--opponent={runs[second].path}", str(paths[second]))
            raise BadInput(f"{paths[first]} cannot play {paths[second]}: {reason}") from None
    with prints_as_progress():
        records = {(a, b): Record.of(runs[a].play(*overrides, opponent=runs[b].path, **options)) for a, b in pairs}
    points = {pair: record.points for pair, record in records.items()}
    points |= {(b, a): 1 - share for (a, b), share in points.items()}
    means = [sum(share for (a, _), share in points.items() if a == own) / (len(runs) - 1) for own in range(len(runs))]
    order = sorted(range(len(runs)), key=lambda own: -means[own])
    if as_json:
        standings = [{"run": str(paths[own]), "points": means[own]} for own in order]
        games = [{"run": str(paths[a]), "opponent": str(paths[b]), **asdict(each)} for (a, b), each in records.items()]
        print(json.dumps({"standings": standings, "pairs": games}))
        return
    for (a, b), record in records.items():
        print(plain(f"{paths[a]} against {paths[b]}: {record}").plain)
    table = Table("#", "run", "points", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.columns[1].overflow = "fold"
    for rank, own in enumerate(order, 1):
        table.add_row(str(rank), plain(str(paths[own])), f"{means[own]:.1%}")
    results_console().print("", table)
