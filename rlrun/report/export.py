"""A report as Markdown or CSV. Users' words stay text in both."""

import csv
import io
import json
import re
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from rlrun.report.comparison import Report
from rlrun.report.groups import Group
from rlrun.report.tables import all_tables
from rlrun.report.text import label, printable

# An underscore inside a word is plain. A colon, an @ or www. would begin a link, and a dollar a formula.
MARKUP = re.compile(r"[\\`*\[\]<>|&~$@#!]|:(?=\S)|(?<=www)\.|(?<![^\W_])_|_(?![^\W_])")


def _escaped(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", printable(text))


def to_markdown(report: Report) -> str:
    return "\n".join(_markdown_lines(report))


def _markdown_lines(report: Report) -> Iterator[str]:
    for table in all_tables(report):
        yield from (f"### {_escaped(table.title)}", "", f"| {' | '.join(table.headings)} |")
        rules = ("---:" if table.is_numeric(column) else "---" for column in range(len(table.headings)))
        yield f"| {' | '.join(rules)} |"
        yield from (f"| {' | '.join(_escaped(cell.text) for cell in row)} |" for row in table.rows)
        yield ""
    yield from (f"- {_escaped(note)}" for note in report.notes())
    yield from (f"- Not scored: {_escaped(f'{problem.path}: {problem.reason}')}" for problem in report.problems)


def to_csv(report: Report) -> str:
    """A row for each group."""
    file = io.StringIO()
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(each.name for each in fields(Group) if not each.kw_only)
    writer.writerows(map(_cell, group.row().values()) for group in report.groups)
    return file.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, dict | list):
        value = label(value) if isinstance(value, dict) else json.dumps(value)
    if not isinstance(value, str):
        return value
    # A spreadsheet reads these as the start of a formula, and where it splits cells at semicolons, after those too.
    return re.sub(r"(^|;)(?=[\s\"]*[=+\-@])", r"\1'", printable(value))
