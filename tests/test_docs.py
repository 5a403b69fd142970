"""The Python examples of the README and the manual. A block that starts with `# NAME.py` is a file of that name."""

import re
import runpy
from pathlib import Path

import pytest
from chat_server import completion
from tables import ROOT
from tiny_models import save_smolvlm

import tablehand

BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
EXAMPLES = {
    f"{page.name}-{number}": code
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    for number, code in enumerate(BLOCK.findall(page.read_text(encoding="utf-8")))
}


def test_the_examples_are_found():
    assert {"README.md-0", "python.md-1", "agents.md-1", "models.md-0"} <= EXAMPLES.keys()


@pytest.mark.slow
@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs(name, server):
    """A file's class plays an episode too."""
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
