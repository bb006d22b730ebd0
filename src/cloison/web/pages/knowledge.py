from typing import Annotated

from fastapi import Query
from starlette.responses import JSONResponse, RedirectResponse, Response

from cloison.errors import CloisonError, InputError, NotFoundError, collected_warnings, warn_of
from cloison.knowledge.listing import SourceSummary
from cloison.knowledge.manifest import is_url
from cloison.knowledge.results import Passage
from cloison.knowledge.stores import LIVE_SCOPES
from cloison.language.markdown import WIKI
from cloison.language.validation import is_name, name_from
from cloison.web.api import knowledge
from cloison.web.api.shapes import Offset, Slice
from cloison.web.callers import Owning
from cloison.web.pages.frame import Page, page_router
from cloison.web.rendering import url

router = page_router("/p/{profile}/knowledge")

_NO_NAME = "{!r} cannot name a store. Choose another name, in Latin letters."


@router.get("")
def sources(page: Page, visit: Owning, store: str = "", offset: Offset = 0) -> Response:
    """A store with no source does not exist yet, and is shown ready for its first."""
    if store and (not is_name(store) or store in LIVE_SCOPES):
        if (name := name_from(store)) and name not in LIVE_SCOPES:
            return RedirectResponse(url("p", visit.profile.name, "knowledge", store=name))
        warn_of([_NO_NAME.format(store)])
        store = ""
    overview = knowledge.describe_knowledge(visit)
    chosen = next((known for known in overview.stores if known.name == store), None)
    listed = Slice[SourceSummary](items=[], more=False)
    if chosen or not store:
        listed = knowledge.list_sources(visit, store or None, offset)
    mounts = page.home.configs.profile(visit.profile.name).stores
    return page(
        "knowledge/sources.html",
        overview=overview,
        store=store,
        chosen=chosen,
        sources=listed,
        offset=offset,
        work={(work.store, work.source): work for work in overview.work},
        owners={mount.name: mount.profile for mount in mounts},
    )


@router.get("/name")
def name_store(visit: Owning, store: str = "") -> Response:
    """What a dialog asks before it closes: the name of the store that it may fill, if any."""
    if store.strip() and not name_from(store):
        raise InputError(_NO_NAME.format(store))
    if name := store if is_name(store) else name_from(store):
        visit.handles.stores.writable(name)
    return JSONResponse({"store": name})


@router.get("/search")
def search(
    page: Page, visit: Owning, q: str = "", store: str = "", exact: bool = False, offset: Offset = 0
) -> Response:
    scope, problem = [store] if store else None, None
    found = Slice[Passage](items=[], more=False)
    with collected_warnings() as gaps:  # Above the page, they would push the results away.
        try:
            if q.strip() and exact:
                found = knowledge.look_up_rows(visit, q, scope, offset)
            elif q.strip():
                found.items = knowledge.search_knowledge(visit, q, scope)
        except CloisonError as error:
            problem = str(error)
    return page(
        "knowledge/search.html",
        names=visit.handles.stores.names(),
        q=q,
        store=store,
        exact=exact,
        found=found,
        offset=offset,
        problem=problem,
        gaps=gaps,
    )


@router.get("/files")
def files(page: Page, visit: Owning, store: str, source: str, offset: Offset = 0) -> Response:
    listed = knowledge.list_source_files(visit, store, source, offset)
    return page("knowledge/files.html", store=store, source=source, files=listed, offset=offset)


@router.get("/source")
def document(
    page: Page,
    visit: Owning,
    source: str,
    store: str = "",
    locator: str = "",
    offset: Annotated[int | None, Query(ge=0, le=2**31)] = None,
) -> Response:
    if not store and source.startswith(WIKI):
        return RedirectResponse(url("p", visit.profile.name, "notes", "read", note=source))
    try:
        text = knowledge.read_indexed_text(visit, source, store or None, locator, offset)
    except NotFoundError:
        text = None
    return page(
        "knowledge/source.html",
        store=store,
        source=source,
        is_page=is_url(source) and source.lower().startswith("http"),
        locator=locator,
        text=text,
    )
