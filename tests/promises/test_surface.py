"""A program written against a release keeps working in every later one."""

import re
from pathlib import Path

import pytest

from tests.promises import surface

DOCS = Path(__file__).parents[2] / "docs"


def test_what_was_promised_holds_and_nothing_is_public_by_accident(served):
    promised, current = surface.promised(), surface.current(served)
    assert list(surface.breaks(promised, current)) == []

    # An export, a parameter, a tool or a migration cannot be taken back once it is released.
    pinned = [s for s in promised if re.match(r"migrations |python (cloison has|.* takes)", s)]
    tools = [subject for subject in current if subject.startswith("tool ")]
    unlisted = {s: current[s] - promised.get(s, set()) for s in (*pinned, *tools)}
    additions = {subject: new for subject, new in unlisted.items() if new}
    assert not additions, "If it is meant to last for ever, add it to surface.txt."


def test_the_library_promises_what_its_manual_names():
    manual = (DOCS / "library.md").read_text("utf-8")
    words = set(re.findall(r"\w+", manual))
    for subject, promises in surface.promised().items():
        if subject.startswith("python "):
            names = {subject.split()[1].partition(".")[2] or "cloison", *promises}
            assert {name.rstrip("?").partition("@")[0] for name in names} - words <= {"__init__"}


@pytest.mark.parametrize(
    ("now", "is_a_break"),
    [
        ({"f takes": {"a?", "b?", "c?"}}, False),
        ({"f takes": {"a", "b"}}, True),
        ({"f takes": {"a", "b?", "c"}}, True),
        ({"f takes": {"a"}}, True),
        ({"g takes": {"a", "b?"}}, True),
    ],
)
def test_only_a_loss_or_a_new_demand_is_a_break(now, is_a_break):
    assert any(surface.breaks({"f takes": {"a", "b?"}}, now)) == is_a_break
