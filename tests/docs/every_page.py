"""For `make docs`. It compiles too much for the default suite, so its name keeps it out of that."""

import pytest

from tests.docs.pages import PAGES
from tests.docs.reader import Reader


@pytest.mark.parametrize("page", PAGES)
def test_its_commands_and_python_run(page):
    Reader(page, only_plans=False).follow()
