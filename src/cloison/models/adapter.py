"""One attempt at a request: from our messages to the library's, and back.

Only the library's direct API is used, which has no banner, version check or tracing.
"""

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any

import httpx2
from pydantic_ai import messages as theirs
from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.exceptions import AgentRunError, ModelConnectionError, UnexpectedModelBehavior
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from cloison.models import catalogue, failures
from cloison.models.exchange import Completion, Request, ToolSpec
from cloison.models.providers import connect
from cloison.models.server import Server
from cloison.models.thinking import Relay, spoken
from cloison.records.messages import Message, ToolCall, Usage
from cloison.text.validation import storable


class Adapter:
    def __init__(self, server: Server, client: httpx2.AsyncClient) -> None:
        self._server = server
        self._model = connect(server, client)

    async def send(self, request: Request, on_text: Callable[[str], None] | None) -> Completion:
        relay = Relay(on_text) if on_text else None
        try:
            return self._completion(await self._exchange(request, relay))
        except AgentRunError as error:
            midway = relay is not None and relay.has_spoken
            # Not chained: the library's error quotes the server, which may quote the key.
            raise failures.explain(error, self._server, midway=midway) from None

    async def _exchange(self, request: Request, relay: Relay | None) -> theirs.ModelResponse:
        history, tools = list(_history(request)), [_tool(tool) for tool in request.tools]
        options: dict[str, Any] = {
            "model_settings": ModelSettings(max_tokens=request.max_tokens),
            "model_request_parameters": ModelRequestParameters(function_tools=tools),
            "instrument": False,
        }
        if relay is None:
            try:
                return await model_request(self._model, history, **options)
            except (AttributeError, TypeError) as error:  # The SDKs take any JSON for a reply.
                raise UnexpectedModelBehavior(str(error)) from error
        async with model_request_stream(self._model, history, **options) as stream:
            async for event in stream:
                relay.feed(storable(_new_text(event)))
        if stream.finish_reason is None:
            raise ModelConnectionError(self._model.model_name, "The stream ended", phase="read")
        return stream.get()

    def _completion(self, response: theirs.ModelResponse) -> Completion:
        text = "".join(p.content for p in response.parts if isinstance(p, theirs.TextPart))
        calls = tuple(map(_call, response.tool_calls))
        used = response.usage
        cost = catalogue.cost(self._server.settings, used)
        return Completion(
            Message("assistant", storable(spoken(text).rstrip()), calls),
            Usage(1, used.input_tokens, used.output_tokens, cost),
            truncated=response.finish_reason in ("length", "content_filter"),
        )


def _tool(tool: ToolSpec) -> ToolDefinition:
    schema = dict(tool.parameters)
    return ToolDefinition(
        name=tool.name, description=tool.description, parameters_json_schema=schema, strict=False
    )


def _history(request: Request) -> Iterator[theirs.ModelMessage]:
    opening = [theirs.SystemPromptPart(request.system)] if request.system else []
    for answered, run in groupby(request.messages, lambda message: message.role == "assistant"):
        if answered:
            if opening:
                yield theirs.ModelRequest(opening)
            yield from map(_response, run)
        else:
            yield theirs.ModelRequest([*opening, *map(_prompt, run)])
        opening = []


def _prompt(message: Message) -> theirs.ModelRequestPart:
    if call := message.answers:
        return theirs.ToolReturnPart(call.name, message.text, call.id)
    return theirs.UserPromptPart(message.text)


def _response(message: Message) -> theirs.ModelResponse:
    text = [theirs.TextPart(message.text)] if message.text else []
    calls = [theirs.ToolCallPart(call.name, call.arguments, call.id) for call in message.calls]
    return theirs.ModelResponse([*text, *calls])


def _call(part: theirs.ToolCallPart) -> ToolCall:
    written = part.args if part.args and isinstance(part.args, str) else part.args_as_json_str()
    return ToolCall(*map(storable, (part.tool_call_id, part.tool_name, written)))


def _new_text(event: theirs.ModelResponseStreamEvent) -> str:
    match event:
        case theirs.PartStartEvent(part=theirs.TextPart(content=text)):
            return text
        case theirs.PartDeltaEvent(delta=theirs.TextPartDelta(content_delta=text)):
            return text
    return ""
