"""A report as one HTML file, which loads nothing else."""

from importlib.resources import files

import jinja2
from markupsafe import Markup

from rlrun.report.comparison import Report
from rlrun.report.curves import AXES
from rlrun.report.figures import MOST_PANELS, Artist, Panel, drawn
from rlrun.report.tables import all_tables
from rlrun.report.text import printable, score_text
from rlrun.runs.directory import config_text


def _inline(panel: Panel) -> Markup:
    """Matplotlib has escaped the text in it."""
    svg = drawn([panel], "svg", live_text=True).decode()
    return Markup(svg[svg.index("<svg") :])


def to_html(report: Report) -> str:
    artist, x = Artist(report), report.options.x
    sections = {
        "Learning curves": artist.curves("step"),
        "Against time": artist.curves("seconds"),
        "Against episodes": artist.curves(x) if x == "episode" else [],
        "Scores": artist.intervals(),
        "Performance profiles": artist.profiles(),
        "Probability of improvement": artist.improvements(),
        "Each setting's effect": artist.effects() if x in AXES else artist.curves(x),
    }
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"printable": lambda value: printable(str(value)), "score": score_text, "yaml": config_text}
    return environment.from_string((files(__package__) / "page.html").read_text("utf-8")).render(
        report=report,
        tables=all_tables(report),
        sections=[(title, list(map(_inline, own[:MOST_PANELS])), len(own)) for title, own in sections.items() if own],
    )
