"""The README and the pages of docs/, as their blocks, commands and links."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

from tests.support import ROOT

PAGES = ["README.md", *sorted(page.relative_to(ROOT).as_posix() for page in ROOT.glob("docs/**/*.md"))]


@dataclass(frozen=True)
class Command:
    line: str
    shown: str = ""  # What the page says that it prints.

    @property
    def words(self) -> list[str]:
        return shlex.split(self.line, comments=True)

    @property
    def outputs(self) -> list[str]:
        return re.findall(r"(?:output=|--record )(\S+)", self.line)


@dataclass(frozen=True)
class Block:
    language: str
    text: str

    @property
    def file(self) -> Path | None:
        """A first line such as `# rule.py` asks the reader to save the block there."""
        named = re.match(r"# ([\w./-]+\.(py|yaml))\b", self.text)
        return Path(named[1]) if named else None

    @property
    def commands(self) -> list[Command]:
        text = self.text.replace("\\\n", "")
        if self.language == "console":
            return [Command(*entry.split("\n", 1)) for entry in re.split(r"(?m)^\$ ", text)[1:]]
        lines = text.splitlines() if self.language in ("sh", "bash", "shell") else []
        return [command for command in map(Command, lines) if command.words]


def _tokens(page: str | Path) -> list[Token]:
    return MarkdownIt().enable("table").parse((ROOT / page).read_text("utf-8"))


def _within_text(page: str) -> list[Token]:
    return [child for token in _tokens(page) for child in token.children or ()]


def blocks(page: str) -> list[Block]:
    return [Block(token.info, token.content) for token in _tokens(page) if token.type == "fence"]


def quoted(page: str) -> list[str]:
    return [token.content for token in _within_text(page) if token.type == "code_inline"]


def links(page: str) -> list[str]:
    return [str(token.attrs[name]) for token in _within_text(page) for name in ("href", "src") if name in token.attrs]


def anchors(page: Path) -> set[str]:
    """As GitHub makes them."""
    tokens = _tokens(page)
    titles = (tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
