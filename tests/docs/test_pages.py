"""What is cheap to check of the docs. `make docs` runs the rest, from every_page.py."""

import re
from urllib.parse import urlsplit

import pytest

from tests.docs.pages import PAGES, anchors, links, quoted
from tests.docs.reader import CLI, Reader
from tests.support import ROOT

READ_FIRST = "README.md", "docs/commands.md"


@pytest.mark.parametrize("page", PAGES)
def test_the_first_pages_commands_run_and_the_others_are_planned(page):
    Reader(page, only_plans=page not in READ_FIRST).follow()


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for link in map(urlsplit, links(page)):
        if not link.scheme:
            target = (ROOT / page).parent / link.path if link.path else ROOT / page
            assert target.exists(), link.geturl()
            assert not link.fragment or link.fragment in anchors(target), link.geturl()


def test_commands_and_options_within_the_text_exist():
    for text in (text for page in PAGES for text in quoted(page)):
        if named := re.match(r"rlrun (\w+)", text):
            options = {option for parameter in CLI.commands[named[1]].params for option in parameter.opts}
            assert set(re.findall(r" (--?[a-z-]+)", text)) <= options | {"--help"}, text


def test_the_readme_leads_to_every_page():
    listed = [link.partition("#")[0] for link in links("README.md")]
    listed += [f"docs/{link.partition('#')[0]}" for link in links("docs/algorithms.md")]
    assert set(PAGES) - set(listed) == {"README.md"}
