import pytest
from chat_server import ChatServer
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)


@pytest.fixture
def server():
    with ChatServer() as running:
        yield running


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and gives its exit status, stdout and stderr."""
    from tablehand.cli.main import run_command

    def run(*arguments):
        status = run_command([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run
