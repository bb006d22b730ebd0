"""A home that cannot be written still gives a client its context."""

from cloison.integrations.sessions import standalone
from cloison.integrations.sessions.ipc_client import Call
from tests.home.test_permissions import EPISODE, MESSAGE, home, restricted
from tests.support.homes import snapshot

__all__ = ["home"]


def test_a_read_only_home_is_read_and_says_that_it_keeps_nothing(home):
    def ask(verb, message=MESSAGE):
        return standalone.answer(home, Call(verb, "work", False, "test", "s1", message, "Noted."))

    for verb in ("prompt", "stop", "tools"):  # They import what is needed while it can be read.
        ask(verb, "Hello")
    before = snapshot(home.path)
    with restricted(home, list(home.path.rglob("*")), 0o555):
        opening, prompt, stop, tools = map(ask, ("open", "prompt", "record", "tools"))

    assert "<identity" in opening.text
    assert EPISODE in prompt.text
    assert "not kept" in prompt.warnings[0]
    assert "Permission denied" in stop.error
    assert tools.tools
    assert snapshot(home.path) == before
