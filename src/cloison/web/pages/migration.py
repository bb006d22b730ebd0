from collections import Counter

from starlette.responses import Response

from cloison.web.api import migration
from cloison.web.api.migration import EntryState, MigrationPlan, Migrations
from cloison.web.api.shapes import Offset
from cloison.web.callers import Owner
from cloison.web.pages.frame import Page, page_router

ENTRIES_A_PAGE = 25
_FIRST_SHOWN: tuple[EntryState, ...] = (
    "unsure", "sure", "written", "proposed", "waiting", "skipped", "known",
)  # fmt: skip

router = page_router("/migrate")


@router.get("")
def migration_page(
    page: Page,
    home: Owner,
    migrations: Migrations,
    state: EntryState | None = None,
    to: str | None = None,
    level: int | None = None,
    offset: Offset = 0,
) -> Response:
    now = migration.read_migration(home, migrations)
    if now.plan is None or now.status.running:
        past = migration.list_migrations(home).items
        return page("migration/source.html", status=now.status, plan=now.plan, past=past)
    counts = _counts(now.plan)
    state = state or next(iter(counts), "sure")
    return page(
        "migration/plan.html",
        status=now.status,
        plan=now.plan,
        counts=counts,
        entries=migration.list_migration_entries(
            home, migrations, state, to, level, offset, ENTRIES_A_PAGE
        ),
        chosen={"state": state, "to": to, "level": level},
        offset=offset,
        size=ENTRIES_A_PAGE,
    )


@router.get("/inbox")
def inbox_page(page: Page, home: Owner, offset: Offset = 0) -> Response:
    waiting = migration.list_inbox(home, offset, ENTRIES_A_PAGE)
    return page("migration/inbox.html", inbox=waiting, offset=offset, size=ENTRIES_A_PAGE)


def _counts(plan: MigrationPlan) -> dict[EntryState, int]:
    counts = Counter[EntryState]()
    for tally in plan.tallies:
        counts[tally.state] += tally.entries
    return {state: counts[state] for state in _FIRST_SHOWN if counts[state]}
