from itertools import groupby

from starlette.responses import Response

from cloison.ops.skills import is_own
from cloison.skills.skill import canonical
from cloison.web.api import skills
from cloison.web.callers import Owner, Owning
from cloison.web.pages.frame import Page, page_router

router = page_router("/p/{profile}/profile/skills")


@router.get("")
def skills_page(page: Page, home: Owner, visit: Owning) -> Response:
    config, found = home.configs.profile(visit.profile.name), skills.list_skills(home, visit)
    return page(
        "profile/skills.html",
        categories=[(name, list(its)) for name, its in groupby(found, lambda s: s.category)],
        named=set(map(canonical, (*config.skills_enabled, *config.skills_disabled))),
    )


@router.get("/read")
def skill_page(page: Page, visit: Owning, source: str) -> Response:
    is_editable = is_own(visit.profile.skills.at(source))
    return page("profile/skill.html", skill=skills.read_skill(visit, source), editable=is_editable)


@router.get("/edit")
def skill_editor(page: Page, visit: Owning, source: str) -> Response:
    return page(
        "profile/skill_editor.html", source=source, text=skills.read_own_skill(visit, source)
    )
