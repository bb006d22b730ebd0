"""However a turn ends, what the user must know of it is stored beside their message."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from cloison.agent.run import TurnError
from cloison.agent.tools.context import ToolContext
from cloison.conversations.transcript import Outcome
from cloison.errors import CloisonError, StorageError, quoting
from cloison.language.secrets import redact
from cloison.language.validation import storable


@asynccontextmanager
async def kept(bench: ToolContext, conversation: str) -> AsyncIterator[None]:
    conversations = bench.handles.conversations
    previous = await asyncio.to_thread(conversations.last_turn, conversation)
    failure, stopped = "", False
    try:
        yield
    except asyncio.CancelledError:
        stopped = True
        raise
    except Exception as error:
        failure = _cause(error)
        raise
    finally:  # With no `await`, which a second cancellation would cut short.
        receipts = tuple(replace(r, text=_safe(r.text), file=_safe(r.file)) for r in bench.receipts)
        warnings = tuple(map(_safe, dict.fromkeys(bench.warnings)))
        outcome = Outcome(receipts, warnings, _safe(failure), stopped)
        if stopped:  # Whoever asked gets no reply to read the receipts in.
            bench.warnings += [f"Before the turn was stopped: {r}" for r in bench.receipts]
        try:
            if outcome != Outcome() and (
                (turn := conversations.last_turn(conversation)) > previous
            ):
                conversations.set_outcome(turn, outcome)
        except StorageError as error:  # It must not replace the reply, nor the turn's own error.
            if not failure:
                bench.warnings.append(
                    quoting("This turn's receipts are not in its transcript.", error)
                )


def _cause(error: Exception) -> str:
    if isinstance(error, CloisonError):
        return str(error.__cause__ if isinstance(error, TurnError) else error)
    return f"{type(error).__name__}. This is a fault in cloison: please report it."


def _safe(text: str) -> str:
    return redact(storable(text))
