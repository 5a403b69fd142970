import pytest


@pytest.fixture
def waits(monkeypatch):
    """The seconds between tries, which are not really waited."""
    monkeypatch.setattr("tenacity.nap.time", type("Clock", (), {"sleep": (slept := []).append}))
    return slept
