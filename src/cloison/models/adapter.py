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
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.profiles import ModelProfile
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from cloison.conversations.messages import Message, ToolCall, Usage
from cloison.language.validation import storable
from cloison.models import catalogue, failures
from cloison.models.messages import Completion, CompletionRequest, Relay, ToolSpec, spoken
from cloison.models.server import ModelServer

_SCHEMAS_AS_GIVEN = ModelProfile(json_schema_transformer=None)


class Adapter:
    def __init__(self, server: ModelServer, client: httpx2.AsyncClient) -> None:
        self._server = server
        self._model = connect(server, client)

    async def send(
        self, request: CompletionRequest, on_text: Callable[[str], None] | None
    ) -> Completion:
        relay = Relay(on_text) if on_text else None
        try:
            return self._completion(await self._exchange(request, relay))
        except AgentRunError as error:
            midway = relay is not None and relay.has_spoken
            shows = any(message.images for message in request.messages)
            # Not chained: the library's error quotes the server, which may quote the key.
            raise failures.explain(error, self._server, midway=midway, has_images=shows) from None

    async def _exchange(
        self, request: CompletionRequest, relay: Relay | None
    ) -> theirs.ModelResponse:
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


def _history(request: CompletionRequest) -> Iterator[theirs.ModelMessage]:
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
    shown: list[str | theirs.BinaryContent] = []
    for image in message.images:
        content = theirs.BinaryContent(image.data, media_type=image.media_type)
        shown += [f"Image {image.name!r}:", content] if message.images[1:] else [content]
    return theirs.UserPromptPart([*shown, message.text] if shown else message.text)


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


def connect(server: ModelServer, client: httpx2.AsyncClient) -> Model:
    return (_anthropic if server.settings.provider == "anthropic" else _openai)(server, client)


def _sdk_options(server: ModelServer, client: httpx2.AsyncClient) -> dict[str, Any]:
    return {
        "api_key": "unset",  # The client adds the real one. With none, an SDK finds its own.
        "base_url": server.url,
        "http_client": client,
        "timeout": client.timeout,
        "max_retries": 0,
    }


def _anthropic(server: ModelServer, client: httpx2.AsyncClient) -> Model:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
    from pydantic_ai.providers.anthropic import AnthropicProvider

    sdk = AsyncAnthropic(**_sdk_options(server, client))
    breakpoints = AnthropicModelSettings(
        anthropic_cache_tool_definitions=True,
        anthropic_cache_instructions=True,
        anthropic_cache_messages=True,
    )
    provider, name = AnthropicProvider(anthropic_client=sdk), server.settings.name
    return AnthropicModel(name, provider=provider, profile=_SCHEMAS_AS_GIVEN, settings=breakpoints)


def _openai(server: ModelServer, client: httpx2.AsyncClient) -> Model:
    from openai import AsyncOpenAI
    from pydantic_ai.models import openai
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    sdk = AsyncOpenAI(**_sdk_options(server, client))
    provider, name = OpenAIProvider(openai_client=sdk), server.settings.name
    if server.settings.provider == "openai":
        # Its reasoning models take tools only through the Responses API.
        unstored = openai.OpenAIResponsesModelSettings(openai_store=False)
        return openai.OpenAIResponsesModel(
            name, provider=provider, profile=_SCHEMAS_AS_GIVEN, settings=unstored
        )
    plain = OpenAIModelProfile(
        openai_chat_supports_max_completion_tokens=False,  # Ollama reads only `max_tokens`
        openai_chat_streaming_requires_finish_reason=True,
        thinking_tags=("<\0>", "</\0>"),  # None: it would take an unfinished thought for a reply
    )
    # A function replaces what the library assumes of OpenAI's own models; a mapping adds to it.
    return openai.OpenAIChatModel(name, provider=provider, profile=lambda _assumed: plain)
