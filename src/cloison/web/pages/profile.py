from starlette.responses import Response

from cloison.home.settings import profile_file
from cloison.knowledge.manifest import stores_of
from cloison.language.detectors import DETECTORS
from cloison.web.api import identity, model, wiring
from cloison.web.callers import Owner, Owning
from cloison.web.pages.frame import Page, page_router

router = page_router("/p/{profile}/profile")


@router.get("")
def identity_page(page: Page, visit: Owning, edit: bool = False) -> Response:
    return page("profile/identity.html", identity=identity.read_identity(visit), editing=edit)


@router.get("/model")
def model_page(page: Page, home: Owner, visit: Owning) -> Response:
    return page(
        "profile/model.html", model=model.read_model(home, visit), keys=model.list_keys(visit)
    )


@router.get("/wiring")
def wiring_page(page: Page, home: Owner, visit: Owning) -> Response:
    layout, name = home.configs.layout, visit.profile.name
    others = [other for other in home.profiles() if other != name]
    return page(
        "profile/wiring.html",
        wiring=wiring.read_wiring(home, visit),
        file=profile_file(name),
        banks=layout.banks(),
        others=others,
        stores=[(other, store) for other in others for store in stores_of(layout.profile(other))],
        detectors=DETECTORS,
    )
