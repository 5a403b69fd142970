"""The page in a real Chromium, from files, after it has been zipped and its runs deleted."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from studies import HOSTILE, copy_run, edit
from tables import read_json

from tablehand.envs.scene.camera import FRONT
from tablehand.envs.scene.grid import to_point

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
NAME = "b <img src=x onerror=window.hacked=1> #1"


@contextmanager
def opened(folder):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        problems, folder = [], Path(folder).absolute()
        page.on("console", lambda message: message.type in ("error", "warning") and problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda each: each.url.startswith((folder.as_uri(), "data:")) or problems.append(each.url))
        page.goto((folder / "index.html").as_uri())
        yield page
        assert (problems, page.evaluate("window.hacked")) == ([], None)


def listed(page):
    return page.locator("#grid tbody td:first-child")


@pytest.mark.slow
def test_it_filters_opens_an_episode_and_plays_its_video(cli, study):
    won, lost = copy_run(study, "none", "runs/a"), copy_run(study, "never_release", f"runs/{NAME}")
    edit(won, "0001", instruction=HOSTILE)
    assert cli("video", won, "episode=1", "size=200", "fps=2", "out=clip.mp4")[0] == 0
    shutil.move("clip.mp4", won / "episodes/0001/rollout.mp4")
    (turn,) = read_json(won / "episodes/0001/episode.json")["turns"]
    assert cli("compare", won, lost, "out=report")[0] == 0
    shutil.unpack_archive(shutil.make_archive("report", "zip", "report"), "moved here")
    for folder in "runs", "report":
        shutil.rmtree(folder)

    with opened("moved here") as page:
        expect(listed(page)).to_have_count(4)
        expect(page.locator("#grid th").last).to_have_text(NAME)
        page.get_by_label("The runs disagree").check()
        expect(listed(page)).to_have_text(["0000 pick", "0001 stack", "0002 sort"])
        page.select_option("[name=cause]", "precision")
        expect(page.locator("#count")).to_have_text("No episode fits")
        page.locator(".stack [data-cause=gave_up]").click()
        expect(listed(page)).to_have_count(3)
        page.select_option("[name=cause]", "")
        page.select_option("[name=verdict]", "won")
        expect(listed(page)).to_have_text(["0003 wipe"])
        page.select_option("[name=run]", "")
        page.select_option("[name=task]", "stack")
        expect(page.locator("#grid td.instruction")).to_have_text(HOSTILE)

        page.locator("#grid .chip.won").click()
        page.wait_for_function("document.querySelector('video')?.videoWidth === 200")
        page.evaluate("document.querySelector('video').play()")
        page.wait_for_function("document.querySelector('video').currentTime > 0")
        assert [page.locator(f"pre.{key}").text_content() for key in ("reply", "prompt")] == [
            turn["reply"],
            turn["prompt"],
        ]
        expect(page.locator("dialog li")).to_have_text([f"{r['action']} {r['feedback']}" for r in turn["results"]])
        page.locator(".plan img").scroll_into_view_if_needed()
        page.wait_for_function("document.querySelector('.plan img').naturalWidth === 500")
        picture, dot = (page.locator(each).first.bounding_box() for each in (".plan img", ".plan circle"))
        drawn = [(dot[a] + dot[b] / 2 - picture[a]) / picture[b] * 500 for a, b in (("x", "width"), ("y", "height"))]
        assert drawn == pytest.approx(FRONT.project(to_point(turn["plan"][0][:3])), abs=1)

        page.locator("#tabs .chip.lost").click()
        expect(page.locator("#details")).to_contain_text("The plan is empty, which gives up.")
        page.reload()
        page.keyboard.press("Escape")
        expect(page.locator("dialog")).to_be_hidden()
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.slow
def test_a_large_single_run_is_shown_a_page_at_a_time(cli, study):
    run = copy_run(study, "none", "run")
    for name in (f"{index:04d}" for index in range(4, 60)):
        shutil.copytree(run / "episodes/0000", run / "episodes" / name)
        edit(run, name, id=name)
    assert cli("compare", run, "out=report")[0] == 0
    with opened("report") as page:
        expect(page.locator("#count")).to_have_text("1 to 50 of 60")
        expect(page.get_by_label("The runs disagree")).to_be_hidden()
        page.get_by_text("Next").click()
        expect(listed(page).first).to_have_text("0050 pick")
        assert page.evaluate("[...document.scripts].filter(each => each.src).length") == 1
