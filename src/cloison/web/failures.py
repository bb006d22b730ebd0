"""An error, or a warning, as HTTP: a page for a browser, JSON for a program."""

import json
from collections.abc import Sequence
from http import HTTPStatus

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
from cloison.web import wording
from cloison.web.api.shapes import LARGEST_REQUEST
from cloison.web.rendering import render

WARNINGS_HEADER = "Cloison-Warnings"
_MOST_WARNINGS, _LONGEST_WARNING = 4, 400
"""Proxies refuse long headers."""

_STATUSES: dict[type[errors.CloisonError], int] = {
    errors.NotFoundError: 404,
    errors.WallError: 403,
    errors.ConflictError: 409,
    errors.ConfigError: 409,
    errors.BudgetError: 422,
    errors.SecretError: 422,
    errors.InputError: 422,
    errors.ModelError: 502,
    errors.StorageError: 503,
    errors.CloisonError: 500,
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
_NO_DATABASE = (
    "cloison cannot use its database. Check that it is running. On the server, `cloison doctor` "
    "says more."
)
_FAULT = "This is a fault in cloison: please report it, with what the server printed."


class Problem(BaseModel):
    type: str
    code: str
    """The same as `type`, or more exact, such as `note_exists`."""
    message: str
    """The cause, and the remedy."""
    cause: str | None = None
    """Without the remedy, where that is worded for the command line."""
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
    if isinstance(error, errors.StorageError) and getattr(request.state, "caller", None) is None:
        error = errors.StorageError(_NO_DATABASE)  # The cause names a host or a path.
    status, problem = explained(error)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    if "text/html" in request.headers.get("accept", ""):
        message = (
            errors.with_remedy(problem.cause, problem.code, wording.REMEDIES)
            if problem.cause
            else problem.message
        )
        file = error.file if isinstance(error, errors.ConfigError) else None
        shown = {"problem": problem, "message": message, "file": file and file.name}
        return render(request, "failure.html", shown, status)
    return JSONResponse(Failure(error=problem).model_dump(exclude_none=True), status, headers)


def explained(error: Exception) -> tuple[int, Problem]:
    """The HTTP status of an error, and its body."""
    if isinstance(error, HTTPException):
        status, kind = error.status_code, _BY_STATUS.get(error.status_code, "input")
        has_no_detail = error.detail == HTTPStatus(status).phrase
        message = _REMEDIES.get(status, error.detail) if has_no_detail else error.detail
        return status, Problem(type=kind, code=kind, message=message)
    if isinstance(error, RequestValidationError):
        error = errors.InputError(_misfits(error))
    if not isinstance(error, errors.CloisonError):
        return 500, Problem(type="fault", code="fault", message=f"{type(error).__name__}. {_FAULT}")
    # A turn fails as a ModelError whatever stopped it, and a client would send that again.
    stopped_by = error.__cause__ if isinstance(error, errors.ModelError) else None
    first = stopped_by if isinstance(stopped_by, errors.CloisonError) else error
    known, status = next(pair for pair in _STATUSES.items() if isinstance(first, pair[0]))
    problem = Problem(type=known.code, code=first.code, message=storable(str(error)))
    if error.code in errors.REMEDIES:
        problem.cause = storable(error.cause)
    if isinstance(error, errors.ConflictError) and (error.current or error.draft):
        problem.current, problem.draft = error.current, error.draft
    return status, problem


def warnings_header(request: Request, warnings: Sequence[str]) -> dict[str, str]:
    if "X-CSRF-Token" in request.headers:  # The console's scripts send it, and programs do not.
        warnings = [errors.worded(warning, wording.REMEDIES) for warning in warnings]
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
