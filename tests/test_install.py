"""The package as users install it, run from another folder. Its dependencies are borrowed from this environment."""

import filecmp
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from tables import ROOT, read_json


@pytest.fixture(autouse=True)
def _only_the_installed_copy(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def source():
    ignored = shutil.ignore_patterns(".*", "build", "dist", "runs", "*.egg-info", "__pycache__")
    return shutil.copytree(ROOT, Path("source").absolute(), symlinks=True, ignore=ignored)


def as_wheel(source):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", "wheels", source)
    return next(Path("wheels").glob("tablehand-*.whl"))


def as_git_url(source):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"
    for arguments in ("init",), ("add", "."), (*identity, "commit", "-m", "Test"):
        run("git", *arguments, cwd=source)
    return f"git+{source.as_uri()}"


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
def test_an_installed_copy_runs_beside_a_users_own_modules(source):
    """From a wheel. A git URL gives the same files."""
    install = "install", "--no-deps", "--no-compile"
    run(sys.executable, "-m", "venv", "--without-pip", "env")
    binaries = Path("env/bin").absolute()
    run(sys.executable, "-m", "pip", "--python", binaries / "python", *install, as_wheel(source))
    run(sys.executable, "-m", "pip", *install, "--target", "from-git", as_git_url(source))
    shutil.rmtree(source)
    (site,) = Path("env").glob("lib/*/site-packages")
    assert files(Path("from-git/tablehand")) == files(site / "tablehand")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    for name in "agent", "envs", "eval", "core":
        Path(f"{name}.py").write_text("raise SystemExit('shadowed')")

    assert str(site) in run(binaries / "python", "-c", "from tablehand import agent; print(agent.__file__)")
    assert "Success." in run(
        binaries / "tablehand", "run", "model=expert", "split=dev", "episode=1", "video=none", "out=run"
    )
    summary = read_json("run/summary.json")
    assert summary["num_success"] == 1
    shipped = list(ROOT.glob("agent/models/tuned/[!.]*"))
    assert shipped and all(filecmp.cmp(each, site / "tablehand" / each.relative_to(ROOT), False) for each in shipped)
    played = run(binaries / "tablehand", "run", "split=dev", "episode=1", "video=none", "out=by-the-model")
    assert "Success." in played
    assert read_json("by-the-model/summary.json")["policy"]["label"] == "SmolVLM-256M (tuned)"
    assert "Open report/index.html" in run(binaries / "tablehand", "compare", "run", "out=report")
