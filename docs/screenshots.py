"""Takes the manual's screenshots of a report, with its two runs' attempts at one episode side by side."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

IMAGES = Path(__file__).with_name("images")


def main(report: Path, episode: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.goto((report / "index.html").absolute().as_uri())
        page.screenshot(path=IMAGES / "report.png")
        page.set_viewport_size({"width": 1280, "height": 1100})
        page.locator("#grid tr", has_text=episode).get_by_text("Side by side").click()
        page.wait_for_function("document.querySelector('.plan img')?.naturalWidth > 0")
        page.wait_for_timeout(500)
        page.screenshot(path=IMAGES / "report-episode.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
