import pytest

from cloison.errors import NotFoundError
from cloison.search.query import Query
from cloison.skills import Switches


@pytest.mark.parametrize(
    ("enabled", "disabled", "active"),
    [
        ((), (), {"own"}),
        (("shared",), ("own",), {"shared"}),
        (("category:Ops",), (), {"own", "shared"}),
        (("category:ops",), ("shared",), {"own"}),
        (("own",), ("category:ops",), {"own"}),
        (("own",), ("own",), set()),
        (("weekly-review",), (), {"own", "weekly-review"}),
    ],
)
def test_what_is_on(place, enabled, disabled, active):
    place.write("ops/own")
    place.write("ops/shared", under=place.deployment)
    assert {s.name for s in place.open(enabled, disabled).all() if s.status == "active"} == active


def test_own_beats_deployment_beats_bundled(place):
    own = place.write("weekly-review")
    place.write("weekly-review", under=place.deployment)
    skills = place.open(("weekly-review",))
    shadowed = [s.origin for s in skills.all() if "Shadowed by skills/weekly-review" in s.reason]
    assert (skills.get("weekly-review").origin, shadowed) == ("profile", ["deployment", "bundled"])
    own.unlink()
    assert skills.get("weekly-review").origin == "deployment"


def test_a_broken_skill_that_is_off_does_not_warn(place):
    place.put("x/SKILL.md", "nothing", under=place.deployment)
    query = Query("hello", None)
    place.skills.matching(query)
    assert (query.warnings, place.skills.get("x").status) == ([], "broken")


def test_switching_moves_one_entry(place):
    place.write("ops/own")
    skills = place.open(("category:knowledge", "Own"))
    assert skills.switched(["own"], on=False) == Switches(("category:knowledge",), ("own",))
    with pytest.raises(NotFoundError, match="Did you mean 'category:ops'"):
        skills.switched(["category:op"], on=True)
