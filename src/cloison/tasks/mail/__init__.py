"""Looks after one route: says if it cannot work, and drafts replies to a mailbox that is due."""

import asyncio
from collections.abc import Callable
from secrets import token_hex

from cloison.admin.settings import route_profile
from cloison.home import Home
from cloison.home.routes import Imap, Route
from cloison.storage import disk
from cloison.tasks.jobs import TaskResult


async def poll_route(home: Home, route: Route, report: Callable[[TaskResult], None]) -> None:
    """Raises what stops the route. A webhook has nothing else to do until it is called."""

    def tell(receipt: str) -> None:
        report(TaskResult(route.profile, None, receipts=(f"Route {route.name}: {receipt}",)))

    profile = await asyncio.to_thread(route_profile, home, route)
    if isinstance(route, Imap):
        from cloison.tasks.mail.drafting import Drafter

        assignment = await asyncio.to_thread(_assignment_id, home, route)
        await Drafter(profile, route, tell).look_if_due(assignment)


def _assignment_id(home: Home, route: Imap) -> str:
    """New each time the route changes profile, so that one which gets it back does not catch
    up on the other's mail."""
    path = home.path / "state" / "routes" / route.name
    disk.make_folder(path.parent)
    with disk.locked(path.parent.with_suffix(".lock")):  # A network disk may lock no folder.
        held = disk.read_bytes(path)
        if held is None or held.split()[:1] != [route.profile.encode()]:
            old, held = held, f"{route.profile} {token_hex(8)}".encode()
            disk.replace(path, old, held)
    return held.hex()
