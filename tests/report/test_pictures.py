import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from tests.report.made_up import write_runs
from tests.support import cli

HOSTILE = "_</text></svg><img src=x onerror=window.sprung=1> $\\frac$"


@pytest.fixture(autouse=True)
def runs():
    for task, base in ("CartPole-v1", 95), ("Acrobot-v1", -200):
        for variant, lr, gain in ("a", 0.1, 0), ("a", 0.001, 200), (HOSTILE, 0.1, -20):
            write_runs(base + gain + np.arange(5), task=task, variant=variant, algo__lr=lr, env__params__v=variant)


@pytest.mark.parametrize(
    ("plot", "file", "start"),
    [
        ("curves", "a.png", b"\x89PNG"),
        ("intervals", "new/a.PDF", b"%PDF"),
        *((plot, "a.svg", b"<?xml") for plot in ("profiles", "improvements", "effects")),
    ],
)
def test_figures_save_for_a_paper(plot, file, start):
    cli("report", "--figure", file, "--plot", plot)
    content = Path(file).read_bytes()
    assert content.startswith(start) and b"/Type3" not in content
    assert not file.endswith("svg") or len(ElementTree.fromstring(content).findall(".//{*}path")) > 20


def test_the_page_works_offline_in_a_browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs the checks extra")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    cli("report", "--html", "report.html")
    with playwright.sync_playwright() as driver:
        # No name resolves, so the browser's own services reach nothing either.
        browser = driver.chromium.launch(executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"])
        page, requests, errors = browser.new_context(offline=True).new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(address := Path("report.html").absolute().as_uri())

        headings = page.locator("h2").all_inner_texts()
        assert {"Learning curves", "Against time", "Scores", "Performance profiles", "Each setting's effect"} < {
            *headings
        }
        assert all(figure.bounding_box()["height"] > 150 for figure in page.locator(".figures svg").all())
        assert page.locator("svg text", has_text="<img src=x").count() and not page.locator("img").count()

        table = page.locator("table").nth(1)
        means = table.locator("tbody td:nth-child(4)")
        for expected in ["77", "97", "297.0"], ["297.0", "97", "77"]:  # As numbers, not as text.
            table.get_by_role("button", name="mean").click()
            assert means.all_inner_texts() == expected

        config = page.locator("pre").first
        assert not config.is_visible()
        for summary in page.locator("summary").all()[:2]:
            summary.click()
        assert config.is_visible() and "task: Acrobot-v1" in config.inner_text()
        assert (requests, errors, page.evaluate("window.sprung")) == ([address], [], None)
