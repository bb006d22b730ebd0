"""The protocol, against a real llama.cpp. Its model is too small to judge behaviour by."""

import json
import os

import pytest

import cloison
from cloison.conversations.messages import Message, ToolCall
from cloison.learn.catch_up import backlog
from cloison.learn.chat_model import MOST_UNREADABLE
from cloison.models import ToolSpec, WindowError, WindowSize
from cloison.settings import ModelSettings
from tests.support.chat_client import complete, window_of
from tests.support.talk import Time, distilled, episodes, talk

URL = os.environ.get("CLOISON_TESTS_MODEL_URL", "")
SMOL = ModelSettings("compatible", "smol", URL, local=True, timeout=300)
SERVED = 4096
CITY = {"type": "object", "properties": {"city": {"enum": ["Paris", "Lyon"]}}, "required": ["city"]}
WEATHER = ToolSpec("weather", "The weather in a city.", CITY)

pytestmark = pytest.mark.skipif(
    not URL, reason="needs llama.cpp: tests/support/model_server/run .venv/bin/pytest tests/real"
)


@pytest.fixture
def work(home, embedder):
    """On a clock that stands still: the time is in the prompt, so it changes the reply."""
    home.configure("work", {"model": {"name": SMOL.name, "base_url": URL, "timeout": SMOL.timeout}})
    with cloison.Home.open(home.path, embedder=embedder, clock=Time(), background=False) as timed:
        yield timed.profile("work")


def examples():
    """So small a model calls a tool only when it has just seen itself do so several times."""
    skies = {"Lyon": "Rain.", "Nice": "Sun.", "Lille": "Snow.", "Brest": "Wind.", "Metz": "Fog."}
    for city, sky in skies.items():
        call = ToolCall(f"call_{city}", "weather", json.dumps({"city": city}))
        yield Message("user", f"Weather in {city}?")
        yield Message("assistant", "", (call,))
        yield Message("tool", sky, answers=call)


def test_the_window_is_the_one_served_and_not_the_one_trained_for():
    assert window_of(SMOL) == WindowSize(SERVED)


def test_a_reply_streams_with_its_usage_and_stops_at_max_tokens():
    pieces, asked = [], [Message("user", "Tell me a long story.")]
    streamed = complete(SMOL, asked, max_tokens=8, on_text=pieces.append)
    assert len(pieces) > 1
    assert "".join(pieces).strip() == streamed.message.text
    assert (streamed.truncated, streamed.usage.output_tokens) == (True, 8)
    assert streamed.usage.input_tokens > 8
    assert complete(SMOL, asked, max_tokens=8).usage == streamed.usage


@pytest.mark.parametrize("on_text", [None, len], ids=["plain", "streamed"])
def test_a_tool_round_trip(on_text):
    history = [*examples(), Message("user", "Weather in Paris?")]
    first = complete(SMOL, history, [WEATHER], system="", max_tokens=40, on_text=on_text)
    [call] = first.message.calls
    assert (call.name, json.loads(call.arguments)) == ("weather", {"city": "Paris"})

    history += [first.message, Message("tool", "Sun.", answers=call)]
    second = complete(SMOL, history, [WEATHER], system="", max_tokens=8, on_text=on_text)
    assert second.usage.input_tokens > first.usage.input_tokens + first.usage.output_tokens
    assert second.usage.output_tokens > 0


@pytest.mark.parametrize("on_text", [None, len], ids=["plain", "streamed"])
def test_an_overflow_says_by_how_much(on_text):
    with pytest.raises(WindowError) as raised:
        complete(SMOL, [Message("user", "word " * 5000)], on_text=on_text)
    assert raised.value.window == SERVED
    assert raised.value.prompt_tokens > 5000


def test_the_agent_answers_with_its_own_prompt_and_tools(work):
    reply = cloison.Agent(work).ask("What is the capital of France?")
    assert reply.text
    assert 0 < reply.usage.input_tokens < SERVED * reply.usage.requests
    assert reply.usage.cost is None


def test_a_decision_survives_distillation_by_so_small_a_model(work, monkeypatch):
    for limit in ("REPLY", "LONGEST_LOCAL_REPLY"):  # It rambles for minutes.
        monkeypatch.setattr(f"cloison.learn.chat_model.{limit}", 80)
    said, resident = (
        "Nous avons décidé de garder Caddy",
        [f.text() for f in work.handles().memory.files],
    )
    talk(work, said)

    runs = [distilled(work) for _ in range(MOST_UNREADABLE)]

    assert (runs[0].method, runs[0].usage.requests) == ("model", 1)
    assert (episodes(work), backlog(work.handles()).turns) == ([said], 0)
    assert [file.text() for file in work.handles().memory.files] == resident
    assert sum("use_model = false" in warning for run in runs for warning in run.warnings) == 1
