"""Draws the README's pictures and replay.svg from real runs, with chromium from PATH: python docs/draw_pictures.py"""

import contextlib
import io
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageChops, ImageOps
from rich.console import Console

from rlrun.cli.screen import WIDTH, Dashboard
from rlrun.config.compose import compose_run
from rlrun.config.library import Library
from rlrun.config.overrides import parse
from rlrun.training import launch

DOCS = Path(__file__).absolute().parent
CHROMIUM = [
    *("chromium", "--headless", "--disable-gpu", "--hide-scrollbars", "--no-first-run", "--user-data-dir=profile"),
    *("--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"),
    "--host-resolver-rules=MAP * ~NOTFOUND",
    *["--no-sandbox"] * (os.geteuid() == 0),
]


def dashboard() -> Path:
    screen = Dashboard(Console(file=io.StringIO(), width=WIDTH))
    launch.start(compose_run(parse(["algo=dqn", "env=batched"]), Library()), [], [screen])
    console = Console(file=io.StringIO(), width=WIDTH, record=True, force_terminal=True, color_system="truecolor")
    console.print(screen.render())
    drawing = console.export_svg(title="rlrun train algo=dqn env=batched")
    (page := Path("dashboard.html")).write_text(re.sub(r"@font-face {.*?}", "", drawing, flags=re.DOTALL), "utf-8")
    return page


def report() -> Path:
    rlrun, files = [sys.executable, "-m", "rlrun"], ["--html", "replay.html", "--figure", str(DOCS / "replay.svg")]
    subprocess.run([*rlrun, "train", "experiment=replay", "output=replay"], check=True)
    subprocess.run([*rlrun, "report", "replay", "--baseline", "uniform", *files], check=True)
    return Path("replay.html")


def photograph(page: Path, width: int, height: int, picture: Path) -> None:
    shot = page.with_suffix(".png").absolute()
    options = f"--window-size={width},{height}", "--force-device-scale-factor=1.5", f"--screenshot={shot}"
    subprocess.run([*CHROMIUM, *options, page.absolute().as_uri()], check=True, capture_output=True)
    image = Image.open(shot).convert("RGB")
    content = image.crop(ImageChops.invert(image).getbbox())
    ImageOps.expand(content, 12, "white").quantize(128, Image.Quantize.FASTOCTREE).save(picture, optimize=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        photograph(dashboard(), 1000, 400, DOCS / "dashboard.png")
        photograph(report(), 1100, 1140, DOCS / "report.png")
