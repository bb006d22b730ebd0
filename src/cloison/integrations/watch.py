"""Watches a home's routes: reads each mailbox when it is due, and says which routes cannot work."""

import asyncio
from collections.abc import Callable
from secrets import token_hex

from cloison.admin.settings import destination
from cloison.errors import CloisonError
from cloison.home import Home
from cloison.home.routes import Imap, Route
from cloison.storage import disk
from cloison.tasks import POLL_SECONDS, Result, explained


class Watch:
    """Routes run side by side, so that a slow server holds up its own mail only."""

    def __init__(
        self, home: Home, report: Callable[[Result], None], only: str | None = None
    ) -> None:
        """`only` names a profile, as for a `Worker`."""
        self._home = home
        self._report = report
        self._only = only
        self._troubles: dict[str, Result] = {}

    async def run_due(self) -> None:
        await asyncio.gather(*map(self._serve, self._routes()))

    async def run_forever(self) -> None:
        """Until it is cancelled. A route that is changed or removed stops at once."""
        serving: dict[Route, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as group:
            while True:
                routes = self._routes()
                for gone in serving.keys() - routes:
                    serving[gone].cancel()
                serving = {route: task for route, task in serving.items() if not task.done()}
                for route in routes:
                    if route not in serving:
                        serving[route] = group.create_task(self._serve(route))
                await asyncio.sleep(POLL_SECONDS)

    def _routes(self) -> list[Route]:
        try:
            routes = self._home.configs.home().routes.values()
        except CloisonError as error:
            self._trouble("", Result("routes", None, error=str(error)))
            return []
        self._troubles.pop("", None)
        return [route for route in routes if self._only in (None, route.profile)]

    async def _serve(self, route: Route) -> None:
        who, heading = route.profile or "routes", f"Route {route.name}:"

        def tell(receipt: str) -> None:
            self._report(Result(who, None, receipts=(f"{heading} {receipt}",)))

        try:
            profile = await asyncio.to_thread(destination, self._home, route)
            if isinstance(route, Imap):
                from cloison.integrations.mail.drafting import Drafter

                tenure = await asyncio.to_thread(self._tenure, route)
                await Drafter(profile, route, tell).look_if_due(tenure)
        except Exception as error:  # noqa: BLE001 - reported, so that other routes go on
            self._trouble(route.name, Result(who, None, error=f"{heading} {explained(error)}"))
        else:
            self._troubles.pop(route.name, None)

    def _tenure(self, route: Imap) -> str:
        """New each time the route changes profile, so that one which gets it back does not catch
        up on the other's mail."""
        path = self._home.path / "state" / "routes" / route.name
        disk.make_folder(path.parent)
        with disk.locked(path.parent.with_suffix(".lock")):  # A network disk may lock no folder.
            held = disk.read_bytes(path)
            if held is None or held.split()[:1] != [route.profile.encode()]:
                old, held = held, f"{route.profile} {token_hex(8)}".encode()
                disk.replace(path, old, held)
        return held.hex()

    def _trouble(self, name: str, trouble: Result) -> None:
        if self._troubles.get(name) != trouble:  # Once, and not at every look.
            self._report(trouble)
        self._troubles[name] = trouble
