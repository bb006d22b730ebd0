import pytest

from tests.support.talk import Time


@pytest.fixture(autouse=True)
def one_day(monkeypatch):
    """The date is part of a request and of its size, and midnight turns the journal's page."""
    monkeypatch.setattr("cloison.home.system_time", Time())
