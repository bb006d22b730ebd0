"""An error, or a warning, as HTTP: a page for a browser, JSON for a program."""

import json
from collections.abc import Sequence

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cloison import errors
from cloison.documents.document import MAX_FILE_BYTES, MB
from cloison.language.tokens import shorten
from cloison.language.validation import storable
from cloison.web.api.shapes import LARGEST_REQUEST
from cloison.web.rendering import render

WARNINGS_HEADER = "Cloison-Warnings"
_MOST_WARNINGS, _LONGEST_WARNING = 4, 400
"""Proxies refuse long headers."""

_KINDS: dict[type[Exception], tuple[int, str]] = {
    errors.NotFoundError: (404, "not_found"),
    errors.WallError: (403, "wall"),
    errors.ConflictError: (409, "conflict"),
    errors.ConfigError: (409, "settings"),
    errors.BudgetError: (422, "budget"),
    errors.SecretError: (422, "secret"),
    errors.InputError: (422, "input"),
    RequestValidationError: (422, "input"),
    errors.ModelError: (502, "model"),
    errors.StorageError: (503, "storage"),
    errors.CloisonError: (500, "fault"),
}
_BY_STATUS = {401: "login", 403: "forbidden", 404: "not_found", 413: "too_large"}
_REMEDIES = {
    404: "There is nothing at this address. For programs, /api/openapi.json lists the routes.",
    405: "This address does not take that method. /api/openapi.json lists the routes.",
    413: (
        f"That is too large: cloison takes {MAX_FILE_BYTES // MB} MB of files at once, and "
        f"{LARGEST_REQUEST // MB} MB of text. Send less."
    ),
}
_FAULT = "This is a fault in cloison: please report it, with what the server printed."


class Problem(BaseModel):
    type: str
    message: str
    """The cause, and the remedy."""
    current: str | None = None
    """For a conflict, the file as it is now. `draft` is what was not saved."""
    draft: str | None = None


class Failure(BaseModel):
    error: Problem


class SizeLimit:
    """Starlette's limit, which a route may raise, with a refusal that is worded like the others."""

    def __init__(self, app: ASGIApp, largest: int) -> None:
        self._app = RequestBodyLimitMiddleware(app, largest)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_refused = False

        async def reworded(message: Message) -> None:
            nonlocal is_refused
            if is_refused := is_refused or message.get("status") == 413:
                return
            await send(message)

        await self._app(scope, receive, reworded)
        if is_refused:
            await refusal(Request(scope), HTTPException(413))(scope, receive, send)


def refusal(request: Request, error: Exception) -> Response:
    status, problem = explained(error)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    if "text/html" in request.headers.get("accept", ""):
        return render(request, "failure.html", {"problem": problem}, status)
    return JSONResponse(Failure(error=problem).model_dump(exclude_none=True), status, headers)


def explained(error: Exception) -> tuple[int, Problem]:
    if isinstance(error, HTTPException):
        status, is_ours = error.status_code, error.detail.endswith(".")
        message = error.detail if is_ours else _REMEDIES.get(status, error.detail)
        return status, Problem(type=_BY_STATUS.get(status, "input"), message=message)
    # A turn fails as a ModelError whatever stopped it, and a client would send that again.
    stopped_by = error.__cause__ if isinstance(error, errors.ModelError) else None
    cause = stopped_by if isinstance(stopped_by, errors.CloisonError) else error
    known = next((kind for kind in _KINDS if isinstance(cause, kind)), None)
    if known is None:
        return 500, Problem(type="fault", message=f"{type(error).__name__}. {_FAULT}")
    status, kind = _KINDS[known]
    message = _misfits(error) if isinstance(error, RequestValidationError) else str(error)
    problem = Problem(type=kind, message=storable(message))
    if isinstance(error, errors.ConflictError) and (error.current or error.draft):
        problem.current, problem.draft = error.current, error.draft
    return status, problem


def warnings_header(warnings: Sequence[str]) -> dict[str, str]:
    shown = [shorten(warning, _LONGEST_WARNING) for warning in warnings[:_MOST_WARNINGS]]
    if unshown := len(warnings) - len(shown):
        shown.append(f"And {unshown} more warnings.")
    return {WARNINGS_HEADER: json.dumps(shown)} if shown else {}


def _misfits(error: RequestValidationError) -> str:
    """Without the values, which may be secret."""
    faults = (
        f"{'.'.join(map(str, fault['loc'][1:] or fault['loc']))}: {fault['msg']}"
        for fault in error.errors()
    )
    return f"The request does not fit ({'; '.join(faults)}). Correct it, and send it again."
