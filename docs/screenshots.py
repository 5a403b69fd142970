"""Takes the manual's pictures of a report. They show the guide's study of two scripts, so no model is needed."""

import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tablehand.cli.main import run_command

IMAGES = Path(__file__).with_name("images")
STUDY = (
    "-m model.name=careful,hasty prompt=sip episodes=24 video=none repeats=4 model.temperature=0.7 model.seed=0 "
    "model.input_price=2 model.output_price=8"
)


def play_study(study: Path, report: Path) -> None:
    sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))
    from paid_server import ChatServer, answer

    with ChatServer() as server:
        server.answer = answer
        if run_command(["eval", f"model.base_url={server.url}", *STUDY.split(), f"out={study}"]):
            raise SystemExit(1)
    if run_command(["compare", str(study), "labels=Careful script,Hasty script", f"out={report}"]):
        raise SystemExit(1)


def take_pictures(report: Path) -> None:
    shutil.copy(report / "figures" / "rates.svg", IMAGES)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.goto((report / "index.html").absolute().as_uri())
        page.screenshot(path=IMAGES / "report.png")
        page.set_viewport_size({"width": 1280, "height": 1100})
        page.get_by_text("Where they disagree").click()
        page.locator("#grid").get_by_text("Side by side").first.click()
        page.wait_for_function("document.querySelector('.plan img')?.naturalWidth > 0")
        page.wait_for_timeout(500)
        page.screenshot(path=IMAGES / "report-episode.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        play_study(Path(scratch, "study"), Path(scratch, "report"))
        take_pictures(Path(scratch, "report"))
