"""The commands and their options. Each imports what it needs when it runs, so that --help is quick."""

import gc
import logging
import os
import shlex
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from rlrun.errors import BadInput, Interrupted, RunFailed, disk_trouble, users_traceback
from rlrun.paths import user_path

app = typer.Typer(
    help="Fast, exactly reproducible reinforcement-learning experiments.",
    epilog="Start with: rlrun train algo=dqn task=CartPole-v1",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Overrides = Annotated[list[str] | None, Argument(metavar="KEY=VALUE", help="Settings, in Hydra's grammar.")]
ConfigDir = Annotated[Path | None, Option("--config-dir", "-cd", help="A folder of options, like conf/.")]
RunPath = Annotated[str, Argument(metavar="RUN", help="A run directory, or latest.")]


class Shown(StrEnum):
    job = "job"


class Checkpoint(StrEnum):
    last = "last"
    best = "best"


class Format(StrEnum):
    table = "table"
    md = "md"
    csv = "csv"
    json = "json"


class Plot(StrEnum):
    curves = "curves"
    intervals = "intervals"
    profiles = "profiles"
    improvements = "improvements"
    effects = "effects"


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"rlrun {version('rlrun')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    pass


@app.command()
def train(
    overrides: Overrides = None,
    multirun: Annotated[bool, Option("--multirun", "-m", help="Sweep over values such as seed=0,1,2.")] = False,
    cfg: Annotated[Shown | None, Option("--cfg", "-c", help="Print the settings, and run nothing.")] = None,
    config_dir: ConfigDir = None,
) -> None:
    """Train one run, or a sweep.

    \b
    rlrun train algo=dqn task=Acrobot-v1 steps=1e5
    rlrun train -m algo=dqn,ppo seed=0,1,2

    rlrun list shows the algorithms and tasks, and --cfg job every setting.
    """
    from rlrun.cli import training

    training.train(overrides or [], config_dir, multirun, show_only=cfg is not None)


@app.command()
def resume(
    path: Annotated[str, Argument(metavar="PATH", help="A run, a sweep, a study, or latest.")],
    overrides: Annotated[list[str] | None, Argument(metavar="steps=N", help="Extend it to N steps.")] = None,
) -> None:
    """Continue a run, or what is left of a sweep or a study."""
    from rlrun.cli import training

    training.resume(_named(path), overrides or [], whole=path == "latest")


@app.command("eval")
def evaluate(
    run: RunPath,
    overrides: Annotated[
        list[str] | None,
        Argument(metavar="KEY=VALUE|RUN", help="Where to play, as in env=gym. In a game, more runs for a round robin."),
    ] = None,
    opponent: Annotated[
        str | None, Option(metavar="NAME|RUN|human", help="Whom to play, in a game. [default: the run's eval.opponent]")
    ] = None,
    checkpoint: Annotated[Checkpoint, Option(help="Which policy.")] = Checkpoint.last,
    episodes: Annotated[int | None, Option(help="How many to play. [default: the run's eval.episodes]")] = None,
    seed: Annotated[int | None, Option(help="Play the final episodes of this seed. [default: the run's]")] = None,
    as_json: Annotated[bool, Option("--json", help="Print each return, as JSON.")] = False,
    video: Annotated[
        Path | None, Option(metavar="FILE", help="Film the first episode, or all --episodes, as .gif, .mp4 or .webm.")
    ] = None,
    record: Annotated[Path | None, Option(metavar="DIR", help="Keep the episodes there, for demos=DIR.")] = None,
) -> None:
    """Score a run's greedy policy. With no options, this repeats the run's score."""
    from rlrun.api import load
    from rlrun.cli import evaluating

    more = [word for word in overrides or [] if "=" not in word or user_path(word).is_dir()]
    changes, paths = [word for word in overrides or [] if word not in more], list(map(_named, [run, *more]))
    options = {"checkpoint": checkpoint.value, "episodes": episodes, "seed": seed, "video": video, "record": record}
    options["opponent"] = str(_named(opponent)) if opponent == "latest" else opponent
    if more:
        evaluating.round_robin(paths, list(map(load, paths)), changes, as_json, **options)
    else:
        evaluating.evaluate(load(paths[0]), changes, as_json, **options)


@app.command()
def report(
    paths: Annotated[list[Path] | None, Argument(metavar="PATH", help="Where to look. [default: outputs]")] = None,
    style: Annotated[Format, Option("--format", help="How to print it.")] = Format.table,
    html: Annotated[Path | None, Option(metavar="FILE", help="Also write a page that works offline.")] = None,
    figure: Annotated[Path | None, Option(metavar="FILE", help="Also write a .svg, .pdf or .png.")] = None,
    plot: Annotated[Plot | None, Option(help="What that figure shows. [default: curves]")] = None,
    by: Annotated[list[str] | None, Option(metavar="KEY", help="Pool the runs that agree on this. Repeatable.")] = None,
    baseline: Annotated[str | None, Option(metavar="NAME", help="Give each group's difference from this one.")] = None,
    x: Annotated[
        str, Option("--x", metavar="AXIS", help="What curves run along: step, seconds, episode, or a setting.")
    ] = "step",
    y: Annotated[
        str | None,
        Option("--y", metavar="COLUMN", help="What curves show: eval, or a metric as NAME, NAME* or mean:NAME."),
    ] = None,
    threshold: Annotated[list[str] | None, Option(metavar="[TASK=]SCORE", help="What counts as solved.")] = None,
    bounds: Annotated[list[str] | None, Option(metavar="TASK=LOW:HIGH", help="To normalise scores by.")] = None,
    ylim: Annotated[list[str] | None, Option(metavar="[TASK=]LOW:HIGH", help="The range that curves show.")] = None,
) -> None:
    """Compare runs, grouped by their settings."""
    from rlrun.cli import reporting
    from rlrun.report.comparison import Options
    from rlrun.runs.directory import OUTPUTS

    if plot and not figure:
        raise BadInput("--plot chooses what --figure FILE shows. Add that.")
    options = Options(by or (), baseline, x, y, threshold or (), bounds or (), ylim or ())
    roots = [_named(str(path)) for path in paths or [OUTPUTS]]
    reporting.show(roots, options, style, html and user_path(html), figure and user_path(figure), plot or Plot.curves)


@app.command()
def tune(
    overrides: Overrides = None,
    trials: Annotated[int, Option(min=1, max=100_000, help="Settings to try.")] = 40,
    seeds: Annotated[int, Option(min=1, max=1000, help="Runs in a trial that is not pruned.")] = 3,
    fresh_seeds: Annotated[int, Option(min=1, max=1000, help="Runs of the winner, on other seeds.")] = 10,
    config_dir: ConfigDir = None,
) -> None:
    """Search for the best settings, and write them to best.yaml.

    \b
    rlrun tune algo=ppo task=Acrobot-v1
    rlrun tune algo=ppo 'algo.lr=tag(log,interval(1e-4,1e-2))'
    """
    from rlrun.cli import tuning

    tuning.start(overrides or [], config_dir, trials, seeds, fresh_seeds)


@app.command()
def check(overrides: Overrides = None, config_dir: ConfigDir = None) -> None:
    """Look for mistakes in a task, and time it.

    \b
    rlrun check task=my_task.py:Name
    rlrun check env=gym task=envs/shop.py:Shop
    """
    from rlrun.cli import checking

    raise typer.Exit(0 if checking.check_task(overrides or [], config_dir) else 1)


@app.command()
def verify(
    run: RunPath,
    overrides: Annotated[list[str] | None, Argument(metavar="KEY=VALUE", help="Where to play, as in eval.")] = None,
) -> None:
    """Replay a run's recorded episodes. It names the first step that differs."""
    from rlrun.api import load
    from rlrun.cli import checking

    raise typer.Exit(0 if checking.verify_run(load(_named(run)), overrides or []) else 1)


@app.command()
def export(
    run: RunPath,
    onnx: Annotated[Path | None, Option(metavar="FILE", help="Write the greedy policy.")] = None,
    minari: Annotated[str | None, Option(metavar="ID", help="Write the recorded episodes, as in mine/run-v0.")] = None,
    checkpoint: Annotated[Checkpoint, Option(help="Which policy.")] = Checkpoint.last,
) -> None:
    """Write a run's policy as ONNX, or its episodes as a Minari dataset."""
    from rlrun.api import load

    if (onnx is None) == (minari is None):
        raise BadInput("Give either --onnx FILE or --minari ID.")
    if minari and checkpoint == Checkpoint.best:
        raise BadInput("--checkpoint has an effect only with --onnx.")
    stored = load(_named(run))
    if onnx:
        stored.export_onnx(onnx, "best" if checkpoint == Checkpoint.best else "last")
    print(stored.export_minari(minari) if minari else onnx)


@app.command("list")
def list_options(
    algo: Annotated[str | None, Argument(metavar="[algo=NAME]", help="Only what it combines with.")] = None,
) -> None:
    """Show the algorithms, tasks and more, and what combines."""
    from rlrun.cli.listing import show, show_algorithm

    if algo:
        show_algorithm(algo)
    else:
        show()


def _named(name: str) -> Path:
    from rlrun.runs.directory import latest

    if name != "latest":
        return user_path(name)
    print(f"latest: {(path := latest())}", file=sys.stderr)
    return path


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)  # Looked up each time: the dashboard swaps it while it is live.


def _print_cause(error: RunFailed) -> None:
    sys.stderr.writelines(getattr(error, "__notes__", ()))
    if (cause := error.__cause__) and not disk_trouble(cause):
        sys.stderr.write(users_traceback(cause))


def main() -> None:
    # rlrun does its own arithmetic, so the threads that OpenBLAS starts on import would only cost time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # Arrow's own holds on to tens of megabytes.
    gc.set_threshold(100_000)  # Start-up makes many objects and little garbage.
    log = logging.getLogger("rlrun")
    log.addHandler(_ToStandardError())
    log.setLevel(logging.INFO)
    command = typer.main.get_command(app)
    run_command = command.invoke

    def invoke(context: typer.Context) -> None:
        """Inside typer, which would take an `Interrupted` for any Ctrl-C."""
        try:
            run_command(context)
        except BadInput as error:
            print(f"Error: {error}", file=sys.stderr)
            raise typer.Exit(2) from None
        except RunFailed as error:
            _print_cause(error)
            print(f"Error: {error}", file=sys.stderr)
            raise typer.Exit(1) from None
        except OSError as error:
            if not (trouble := disk_trouble(error)):
                raise
            print(f"Error: {trouble}.", file=sys.stderr)
            raise typer.Exit(1) from None
        except Interrupted as error:
            print(f"Stopped. To continue:\nrlrun resume {shlex.quote(str(error.path))}", file=sys.stderr)
            raise typer.Exit(128 + error.number) from None

    command.invoke = invoke  # type: ignore[assignment, method-assign]
    try:
        command(prog_name="rlrun")
    finally:
        gc.freeze()  # Or the collector would walk every object on the way out.
