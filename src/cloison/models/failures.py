"""Each way in which a request fails, as a cause and a remedy."""

import math
import re

from pydantic_ai import exceptions as theirs

from cloison.errors import ModelError
from cloison.models.messages import BusyError, NoImagesError, NoToolsError, WindowError
from cloison.models.server import ModelServer

_QUOTED_CHARACTERS = 200
_TOO_LONG = re.compile(
    r"exceed_context_size|context_length_exceeded|maximum (?:context|model) length"
    r"|prompt is too long|exceeds? (?:the )?(?:available )?context|context length (?:of|is) only",
    re.IGNORECASE,
)
_WINDOW = re.compile(
    r"(?:n_ctx\W+|context size \(|(?:context|model) length (?:is |of |\()(?:only )?"
    r"|limit of |\d (?:tokens )?> )(\d+)"
)
_PROMPT_TOKENS = re.compile(
    r"(?:n_prompt_tokens\W+|request \(|resulted in |request has |too long: |context limit: "
    r"|\(length |\((?=\d+ (?:in the messages|of text input)))(\d+)"
)
_NO_TOOLS = re.compile(
    r"(?:not|n't|that) support (?:tool|function)|--jinja|--enable-auto-tool-choice"
    r"|(?:tools?|function)(?: use| calling| calls)?\W* (?:is |are )?(?:not |un)supported",
    re.IGNORECASE,
)


_ABOUT_IMAGES = re.compile(r"image|vision|multi-?modal|mmproj", re.IGNORECASE)


def explain(
    error: theirs.AgentRunError, server: ModelServer, *, midway: bool, has_images: bool = False
) -> ModelError:
    """`midway` says that text was shown already, which a retry would show twice."""
    if isinstance(error, theirs.ModelTimeoutError):
        remedy = "Try again, or allow more with `cloison model set NAME --timeout SECONDS`."
        return ModelError(server.says(f"was silent for {server.settings.timeout} s", remedy))
    if midway:
        return ModelError(server.says("was cut off in the middle of its reply", "Ask again."))
    if isinstance(error, theirs.ModelConnectionError):
        if error.phase == "read":
            return BusyError(server.says("dropped the connection", "Try again."))
        remedy = "Check that the server is running and that its base URL is right."
        return ModelError(server.says("cannot be reached", remedy))
    if isinstance(error, theirs.UnexpectedModelBehavior) or isinstance(error.__cause__, ValueError):
        remedy = "Check its base URL, which usually ends in /v1."
        return ModelError(server.says("answered with something other than a reply", remedy))
    return _refusal(error, server, has_images)


def _refusal(error: theirs.AgentRunError, server: ModelServer, has_images: bool) -> ModelError:
    body = getattr(error, "body", None) or error.message
    details, said = str(body), _quote(body, server.key)
    if isinstance(error, theirs.ModelContextWindowExceededError) or _TOO_LONG.search(details):
        remedy = "Send less, or give its real size: `cloison model set NAME --context-window N`."
        message = server.says(f"found the request too long ({said})", remedy)
        return WindowError(message, _number(_WINDOW, details), _number(_PROMPT_TOKENS, details))
    if _NO_TOOLS.search(details):
        remedy = "Choose one that has them, or use `cloison model set NAME --no-tools`."
        return NoToolsError(server.says(f"refuses tools ({said})", remedy))
    if isinstance(error, theirs.ModelQuotaExceededError):
        return ModelError(server.says(f"is out of credit ({said})", "Check the account's billing."))
    # Servers word this in every way. If images were not the cause, the next attempt fails too.
    status = getattr(error, "status_code", 0)
    is_about_images = status not in (401, 403, 429) and _ABOUT_IMAGES.search(details)
    if has_images and (status in (400, 413, 415, 422) or is_about_images):
        remedy = "Remove the image, or choose a model that takes images."
        return NoImagesError(server.says(f"refuses images ({said})", remedy), said or "it refused")
    if isinstance(error, theirs.ModelHTTPError):
        return _status(error, server, said)
    return ModelError(server.says(f"failed ({said})", "Try again, or see the server's log."))


def _status(error: theirs.ModelHTTPError, server: ModelServer, said: str) -> ModelError:
    status = error.status_code
    if status in (401, 403):  # not quoted: such answers tend to echo a part of the key
        remedy = f"Check {server.key_name} in the profile's .env or in the environment."
        unnamed = (
            "Name the variable that holds its key: `cloison model set NAME --api-key-env VAR`."
        )
        cause = f"refused access (HTTP {status})"
        return ModelError(server.says(cause, remedy if server.key_name else unnamed))
    cause = f"answered HTTP {status} ({said})"
    if status == 429 or status >= 500:
        remedy = f"Try again {_when(error.retry_after)}."
        return BusyError(server.says(cause, remedy), error.retry_after)
    remedy = "Check the model's name, and the base URL, with `cloison model show`."
    return ModelError(server.says(f"was not found: it {cause}" if status == 404 else cause, remedy))


def _quote(body: object, key: str) -> str:
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        body = inner
    text = str(body).replace(key, "[key]") if key else str(body)
    return " ".join(text.split())[:_QUOTED_CHARACTERS]


def _number(pattern: re.Pattern[str], text: str) -> int | None:
    return int(match[1]) if (match := pattern.search(text)) else None


def _when(seconds: float | None) -> str:
    if not seconds:
        return "later"
    return (
        f"in {math.ceil(seconds)} s" if seconds < 120 else f"in {math.ceil(seconds / 60)} minutes"
    )
