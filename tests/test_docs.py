"""The README and the manual: their examples and commands, their links, and the page of settings."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
from chat_server import completion
from tables import ROOT
from tiny_models import save_smolvlm

import tablehand
from tablehand.cli.overrides import compose_variants
from tablehand.errors import InputError

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
EXAMPLES = {
    f"{page.name}-{number}": code
    for page in PAGES
    for number, code in enumerate(BLOCK.findall(page.read_text(encoding="utf-8")))
}


def test_the_examples_are_found():
    assert {"README.md-0", "python.md-0", "python.md-4", "evaluate.md-0"} <= EXAMPLES.keys()


@pytest.mark.slow
@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs(name, server):
    """A block that starts with `# NAME.py` is a file of that name, and its class plays an episode too."""
    named = re.match(r"# (\w+)\.py\n", EXAMPLES[name])
    module = named[1] if named else "example"
    Path(f"{module}.py").write_text(EXAMPLES[name], encoding="utf-8")
    defined = runpy.run_path(f"{module}.py")
    for title, kind in defined.items() if named else ():
        if hasattr(kind, "act"):
            asks = {"model": {"base_url": server.url, "name": "m"}} if kind.act.__code__.co_argcount == 3 else {}
            server.script = [completion("Four.")]
            player = {"agent": f"{module}.{title}", **asks}
        elif isinstance(kind, type) and hasattr(kind, "generate"):
            player = {
                "model": {"_target_": f"{module}.{title}", "checkpoint": save_smolvlm(Path("tiny")), "max_tokens": 2}
            }
        else:
            continue
        run = tablehand.evaluate(**player, prompt="sip", episodes=1, n_shots=0, video="none", workers=1)
        assert run.summary.total_num_tasks == 1


def refused_commands(page):
    """The commands in a page's code blocks whose settings are refused."""
    refused = []
    text = page.read_text(encoding="utf-8").replace("\\\n", "")
    code = "".join(re.findall(r"^```sh\n(.*?)^```", text, re.DOTALL | re.MULTILINE))
    for line in re.findall(r"^tablehand (.*)", code, re.MULTILINE):
        # These two need the reader's own folders.
        if "original=" in line or "--config-dir" in line:
            continue
        command, *words = shlex.split(line, comments=True)
        settings = [word for word in words if not word.startswith(("-m", "$", "hydra", "+hydra"))]
        try:
            compose_variants(command, settings, sweep="-m" in words)
        except InputError:
            refused.append(line)
    return refused


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_has_valid_settings(page):
    assert refused_commands(page) == []


def test_a_wrong_setting_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```sh\ntablehand eval -m prompt=op,sip\ntablehand eval \\\nepisode=4\n```")
    assert refused_commands(page) == ["eval episode=4"]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """The names that GitHub gives a page's headings."""
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each relative link and picture of a page, as a path and an anchor."""
    for link in re.findall(r'(?:\]\(|src=")([^)"]+)', prose(page)):
        if not link.startswith(("https://", "http://")):
            path, _, anchor = link.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def broken_links(page):
    return [
        f"{path.name}#{anchor}" if anchor else path.name
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_anchor_and_picture_resolves(page):
    assert broken_links(page) == []


def test_a_broken_link_anchor_or_picture_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text('# A run\'s `out`\n[a](#a-runs-out) [b](page.md#gone) [c](gone.md) <img src="gone.png">')
    assert broken_links(page) == ["page.md#gone", "gone.md", "gone.png"]


def test_every_page_that_the_code_names_exists():
    folders = "agent benchmarks cli envs eval examples perception prompts recipe scripts src tests"
    files = [ROOT / "Makefile", *(path for folder in folders.split() for path in (ROOT / folder).rglob("*.py"))]
    named = {link for path in files for link in re.findall(r"docs/[\w/-]+\.md(?:#[\w-]+)?", path.read_text("utf-8"))}
    assert "docs/evidence/speed.md" in named
    for link in named:
        path, _, anchor = link.partition("#")
        assert ROOT / path in PAGES and (not anchor or anchor in anchors(ROOT / path)), link


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= {path for path, _ in links(ROOT / "README.md")}


def test_every_picture_is_shown():
    assert set(ROOT.glob("docs/images/[!.]*")) <= {path for page in PAGES for path, _ in links(page)}


def test_the_page_of_settings_is_up_to_date():
    script = runpy.run_path(str(ROOT / "docs/settings.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "Run: python docs/settings.py"
