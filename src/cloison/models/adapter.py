"""One attempt at a request: from our messages to the library's, and back.

Only the library's direct API is used, which has no banner, version check or tracing.
"""

from collections.abc import Callable, Iterator
from itertools import groupby

import httpx2
from pydantic_ai import messages as theirs
from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.exceptions import AgentRunError, ModelConnectionError
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from cloison.models import catalogue, failures
from cloison.models.exchange import Completion, Request, ToolSpec
from cloison.models.providers import connect
from cloison.models.server import Server
from cloison.records.messages import Message, ToolCall, Usage


class Adapter:
    def __init__(self, server: Server, client: httpx2.AsyncClient) -> None:
        self._server = server
        self._timeout = client.timeout
        self._model = connect(server, client)

    async def send(self, request: Request, on_text: Callable[[str], None] | None) -> Completion:
        model, history, shown = self._model, list(_history(request)), False
        settings = ModelSettings(max_tokens=request.max_tokens, timeout=self._timeout)
        tools = ModelRequestParameters(function_tools=[_tool(tool) for tool in request.tools])
        try:
            if on_text is None:
                return self._completion(await model_request(
                    model, history, model_settings=settings, model_request_parameters=tools,
                    instrument=False,
                ))  # fmt: skip
            async with model_request_stream(
                model, history, model_settings=settings, model_request_parameters=tools,
                instrument=False,
            ) as stream:  # fmt: skip
                async for event in stream:
                    if text := _new_text(event):
                        shown = True
                        on_text(text)
            if stream.finish_reason is None:
                raise ModelConnectionError(model.model_name, "No end", phase="read")
            return self._completion(stream.get())
        except AgentRunError as error:
            # Not chained: the library's error quotes the server, which may quote the key.
            raise failures.explain(error, self._server, midway=shown) from None

    def _completion(self, response: theirs.ModelResponse) -> Completion:
        text = "".join(p.content for p in response.parts if isinstance(p, theirs.TextPart))
        calls = tuple(map(_call, response.tool_calls))
        used = response.usage
        cost = catalogue.cost(self._server.settings, used)
        return Completion(
            Message("assistant", text.strip(), calls),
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
    return ToolCall(part.tool_call_id, part.tool_name, written)


def _new_text(event: theirs.ModelResponseStreamEvent) -> str:
    match event:
        case theirs.PartStartEvent(part=theirs.TextPart(content=text)):
            return text
        case theirs.PartDeltaEvent(delta=theirs.TextPartDelta(content_delta=text)):
            return text
    return ""
