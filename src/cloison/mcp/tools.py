"""A guest's toolbox, in the protocol's shapes."""

import asyncio
import json
from collections.abc import Callable, Mapping
from typing import Any

from mcp import types

from cloison.errors import CloisonError, collected_warnings
from cloison.guests import toolbox
from cloison.guests.guest import Guest, safe
from cloison.guests.wording import WORDINGS
from cloison.mcp import indexing
from cloison.mcp.standing import told
from cloison.tools.bench import Bench
from cloison.tools.remedies import for_a_model

PATIENCE_SECONDS = 25
"""For a read. Clients give up after a minute or so, and with no word of why."""

_SEARCH_NOTES = ("wiki_search", "knowledge_search", "table_lookup")
_NOT_READY = (
    "There is no result yet: cloison is still indexing, or loading its embedder. That goes on in "
    "the background, so call again shortly."
)


def listed(guest: Guest) -> types.ListToolsResult:
    return types.ListToolsResult(tools=[_tool(guest, name) for name in toolbox.offered(guest)])


async def call(
    admit: Callable[[], Guest], name: str, arguments: Mapping[str, Any]
) -> types.CallToolResult:
    """A refusal is a result, not an error of the protocol, so that the model reads its remedy."""
    with collected_warnings() as warnings:
        try:
            text, failed = await _use(admit, name, arguments), False
        except CloisonError as error:
            text, failed = safe(for_a_model(error)), True
    content = types.TextContent(text=told(text, warnings))
    return types.CallToolResult(content=[content], is_error=failed)


async def _use(admit: Callable[[], Guest], name: str, arguments: Mapping[str, Any]) -> str:
    guest = await asyncio.to_thread(admit)
    bench = await asyncio.to_thread(_bench_for, guest, name)
    # A write is seen through, since its receipt is the only word on whether it was made.
    try:
        async with asyncio.timeout(None if toolbox.LENT[name].writes else PATIENCE_SECONDS):
            return await toolbox.use(guest, bench, name, json.dumps(arguments))
    except TimeoutError as error:
        raise CloisonError(_NOT_READY) from error


def _bench_for(guest: Guest, name: str) -> Bench:
    bench = toolbox.bench_for(guest, name)
    if name in _SEARCH_NOTES and (partial := indexing.notes_behind(guest.profile.wiki)):
        bench.hurried = True
        bench.warnings.append(partial)
    return bench


def _tool(guest: Guest, name: str) -> types.Tool:
    described = toolbox.described(guest, name)
    return types.Tool(
        name=name,
        title=WORDINGS[name].title,
        description=described.description,
        input_schema={**described.parameters, "additionalProperties": False},
        annotations=types.ToolAnnotations(
            read_only_hint=not toolbox.LENT[name].writes,
            destructive_hint=WORDINGS[name].destructive,
            open_world_hint=False,
        ),
    )
