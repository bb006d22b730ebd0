import pytest

from cloison.models.window import WindowSize
from tests.support.chat_client import window_of
from tests.support.hosted_servers import AnthropicServer

TRAINED = {"model_info": {"qwen3.context_length": 131_072}}


def listing(**facts):
    return {"data": [{"id": "other", "max_model_len": 1}, {"id": "scripted", **facts}]}


@pytest.mark.parametrize(
    "pages",
    [
        {"/props": {"default_generation_settings": {"n_ctx": 8192}}},
        {"/api/ps": {"models": [{"name": "scripted:latest", "context_length": 8192}]}},
        {"/api/show": {**TRAINED, "parameters": "top_k 20\nnum_ctx      8192"}},
        {"/v1/models": listing(max_model_len=8192)},
        {"/v1/models": listing(context_length=131_072, top_provider={"context_length": 8192})},
        {"/api/v0/models": listing(max_context_length=131_072, loaded_context_length=8192)},
    ],
    ids=["llama.cpp", "Ollama loaded", "Ollama num_ctx", "vLLM", "OpenRouter", "LM Studio"],
)
def test_what_is_served(chat_server, pages):
    chat_server.pages = pages
    assert window_of(chat_server.settings()) == WindowSize(8192)
    assert window_of(chat_server.settings(context_window=2048)) == WindowSize(2048)


@pytest.mark.parametrize(
    ("pages", "tokens"),
    [
        ({"/api/ps": {"models": []}, "/api/show": TRAINED}, 4096),
        ({"/v1/models": listing(context_length=131_072, meta={"n_ctx_train": 131_072})}, 32_768),
        ({"/props": b"<html>", "/api/ps": [1], "/v1/models": listing(max_model_len="9")}, 32_768),
        ({"/props": {"default_generation_settings": {"n_ctx": 0}}}, 32_768),
    ],
)
def test_a_guess_says_how_to_replace_it(chat_server, pages, tokens):
    chat_server.pages = pages
    window = window_of(chat_server.settings())
    assert window.tokens == tokens
    assert "model set NAME --context-window N" in window.warning


def test_a_server_that_is_down_raises_nothing(chat_server, closed_url):
    settings = chat_server.settings(name="gpt-4o", base_url=closed_url)
    assert window_of(settings).tokens == 32_768


def test_a_hosted_model_has_a_known_window():
    with AnthropicServer() as server:
        assert window_of(server.settings()) == WindowSize(200_000)
