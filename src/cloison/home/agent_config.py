"""What `[model]`, `[tools]` and `[distill]` say, checked."""

import re
from dataclasses import fields, replace
from urllib.parse import urlsplit

from cloison.errors import choices
from cloison.language.validation import is_loopback, is_web_address
from cloison.settings import Distilling, Grants, ModelSettings
from cloison.storage.env import VARIABLE
from cloison.storage.toml import Table

_PROVIDERS = {
    "anthropic": ModelSettings("anthropic", ""),
    "openai": ModelSettings("openai", ""),
    "compatible": ModelSettings("compatible", ""),
    "ollama": ModelSettings("compatible", "", "http://127.0.0.1:11434/v1"),
    "openrouter": ModelSettings(
        "compatible", "", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"
    ),
}
# `gpt-oss` runs on anyone's machine, and a tag after a colon is Ollama's habit.
_OBVIOUS_NAMES = {"anthropic": r"claude-[^:]+", "openai": r"(gpt-\d|chatgpt-|o\d\b)[^:]*"}
_RELAYED_BY_OLLAMA = (":cloud", "-cloud")


def model_of(settings: Table) -> ModelSettings | None:
    if "model" not in settings.values:
        return None
    table = settings.table("model").only(*(field.name for field in fields(ModelSettings)))
    model = _named(table)
    url = table.text("base_url", model.base_url)
    if model.provider == "compatible" or url:
        _check_address(table, url)
    is_own = table.flag("local", model.provider == "compatible" and is_loopback(url))
    if is_own and url in ("", _PROVIDERS["openrouter"].base_url):
        raise table.mistake("local", "cannot be true of a hosted provider.", "hosted_model")
    input_price, output_price = _prices(table)
    return replace(
        model,
        base_url=url,
        api_key_env=_key_name(table, model.api_key_env),
        context_window=_positive(table, "context_window", 8192),
        local=is_own and not model.name.lower().endswith(_RELAYED_BY_OLLAMA),
        tools=table.flag("tools", model.tools),
        timeout=_positive(table, "timeout", model.timeout) or model.timeout,
        input_price=input_price,
        output_price=output_price,
    )


def grants_of(settings: Table) -> Grants:
    table = settings.table("tools").only(*(field.name for field in fields(Grants)))
    seconds = _positive(table, "command_seconds", Grants.command_seconds)
    return Grants(
        fetch=table.flag("fetch"),
        network=table.flag("network"),
        env=table.texts("env"),
        unsandboxed=table.flag("unsandboxed"),
        command_seconds=seconds or Grants.command_seconds,
        delegate_depth=table.count("delegate_depth", Grants.delegate_depth),
        delegate_tokens=table.count("delegate_tokens", Grants.delegate_tokens),
        delegate_cost=table.amount("delegate_cost", Grants.delegate_cost),
    )


def distilling_of(settings: Table) -> Distilling:
    table = settings.table("distill").only("automatic", "use_model")
    return Distilling(table.flag("automatic", True), table.flag("use_model", True))


def _named(table: Table) -> ModelSettings:
    name = table.text("name").strip()
    provider = table.text("provider", "compatible" if "base_url" in table.values else "")
    if not provider:
        provider, name = _split(name)
    if not name:
        raise table.mistake("name", 'names no model. Write one, such as "ollama:qwen3:8b".')
    if not provider:
        problem = f"is {name!r}, which does not say who serves it."
        raise table.mistake("name", problem, "no_provider")
    if provider not in _PROVIDERS:
        raise table.mistake("provider", f"is {provider!r}. {choices(provider, _PROVIDERS)}")
    return replace(_PROVIDERS[provider], name=name)


def _split(name: str) -> tuple[str, str]:
    prefix, _, rest = name.partition(":")
    if prefix in _PROVIDERS:
        return prefix, rest
    return next((p for p, names in _OBVIOUS_NAMES.items() if re.fullmatch(names, name)), ""), name


def _check_address(table: Table, url: str) -> None:
    if not is_web_address(url):
        raise table.mistake("base_url", 'is no web address. Write "http://host:port/v1".')
    if "@" in urlsplit(url).netloc or "?" in url:
        problem = "cannot hold a login or a query. Put the key in .env; name it in `api_key_env`."
        raise table.mistake("base_url", problem)


def _key_name(table: Table, default: str) -> str:
    name = table.text("api_key_env", default)
    if name and not VARIABLE.fullmatch(name):  # not quoted: it is probably the key itself
        problem = "must name a variable in capitals, such as MY_KEY. The key itself goes in .env."
        raise table.mistake("api_key_env", problem)
    return name


def _prices(table: Table) -> tuple[float, float] | tuple[None, None]:
    missing = [key for key in ("input_price", "output_price") if key not in table.values]
    if len(missing) == 1:
        raise table.mistake(missing[0], "is missing. Give both prices, or neither.")
    if missing:
        return None, None
    return table.amount("input_price", 0.5), table.amount("output_price", 0.5)


def _positive(table: Table, key: str, example: int) -> int | None:
    if key not in table.values:
        return None
    if not (value := table.count(key, example)):
        raise table.mistake(key, f"is 0. Write a larger number, such as {example}.")
    return value
