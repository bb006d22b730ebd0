"""Long work that a page starts and then follows. Its result is kept until the server stops."""

from datetime import datetime
from typing import Any, TypeVar

from fastapi import Depends, Request

from cloison.storage.background import Runner
from cloison.web.api.shapes import ErrorMessage, Shown

_T = TypeVar("_T")


class Status(Shown):
    running: bool
    """While it is true, ask again: the rest of the answer is from the run before."""
    step: str
    done: int
    total: int
    """Of the step, or 0 if that is not known."""
    problem: ErrorMessage | None
    """Why the last run failed."""
    finished: datetime | None
    warnings: list[ErrorMessage]


WHOLE_HOME = ""
"""The key of work that is not one profile's."""


def runner(kind: str) -> object:
    """A route's dependency: this server's runner for that kind of work, keyed by profile."""

    async def found(request: Request) -> Runner[str, Any]:
        home = request.app.state.home
        runners: dict[str, Runner[str, Any]] = request.app.state.runners
        return runners.setdefault(kind, Runner(home.background, lambda: home.clock.now()))

    return Depends(found)


def latest(runs: Runner[str, _T], key: str = WHOLE_HOME) -> tuple[Status, _T | None]:
    """How the work stands, and the result of its last run that succeeded."""
    status = runs.status(key)
    return Status.model_validate(status), status.result
