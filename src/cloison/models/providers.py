"""The library's model for each provider. An SDK takes seconds to import, so only one is."""

from typing import Any

import httpx2
from pydantic_ai.models import Model
from pydantic_ai.profiles import ModelProfile

from cloison.models.server import Server

_SCHEMAS_AS_GIVEN = ModelProfile(json_schema_transformer=None)


def connect(server: Server, client: httpx2.AsyncClient) -> Model:
    return (_anthropic if server.settings.provider == "anthropic" else _openai)(server, client)


def _sdk_options(server: Server, client: httpx2.AsyncClient) -> dict[str, Any]:
    return {
        "api_key": "unset",  # The client adds the real one. With none, an SDK finds its own.
        "base_url": server.url,
        "http_client": client,
        "timeout": client.timeout,
        "max_retries": 0,
    }


def _anthropic(server: Server, client: httpx2.AsyncClient) -> Model:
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


def _openai(server: Server, client: httpx2.AsyncClient) -> Model:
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
