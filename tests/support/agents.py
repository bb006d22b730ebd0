"""An agent on a scripted server, and ways to read what that server was sent."""

import json

import cloison


def agent_on(home, server, profile="work", window=32_768, **model):
    settings = {"name": "scripted", "base_url": server.url, **model}
    home.configure(profile, {"model": settings | ({"context_window": window} if window else {})})
    return cloison.Agent(home.profile(profile))


def sent(request):
    return json.dumps(request, ensure_ascii=False)


def said(request):
    return "\n".join(message.get("content") or "" for message in request["messages"])


def last(request):
    return request["messages"][-1]["content"]


def tool_names(request):
    return [tool["function"]["name"] for tool in request.get("tools", [])]


def results(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


def is_summary(request):
    return "running summary" in request["messages"][0]["content"]


def chat(agent, messages, conversation=None):
    for message in messages:
        conversation = agent.ask(message, conversation).conversation
    return conversation
