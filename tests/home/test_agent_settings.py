import pytest
import tomlkit

from cloison.errors import ConfigError
from cloison.settings import Grants, ModelSettings

HOSTED = {"name": "anthropic:claude-haiku-4-5"}
OWN = {"name": "ollama:qwen3:8b"}
LAN = "http://192.0.2.14:8080/v1"


def agent(home, name="work"):
    return home.profile(name)._wired().agent


def test_with_no_model_the_agent_is_told_how_to_set_one(home):
    assert agent(home).model is None
    assert "cloison model set" in agent(home).no_model


def test_a_profiles_model_replaces_the_default_whole(home):
    home.configure_defaults({"model": {**HOSTED, "context_window": 9000}})
    home.configure("work", {"model": OWN})
    ollama = ModelSettings("compatible", "qwen3:8b", "http://127.0.0.1:11434/v1", local=True)
    assert (agent(home).model, agent(home).no_model) == (ollama, "")
    assert agent(home, "homelab").model.context_window == 9000


@pytest.mark.parametrize(
    ("table", "provider", "name", "local"),
    [
        ({"name": "claude-haiku-4-5"}, "anthropic", "claude-haiku-4-5", False),
        ({"name": "o3"}, "openai", "o3", False),
        ({"name": "openai:ft:gpt-4o:acme"}, "openai", "ft:gpt-4o:acme", False),
        ({"name": "openrouter:qwen/qwen3:free"}, "compatible", "qwen/qwen3:free", False),
        ({"name": "openai:x", "base_url": "http://[::1]:80/v1"}, "compatible", "openai:x", True),
        ({"name": "qwen3:8b", "base_url": LAN}, "compatible", "qwen3:8b", False),
        ({"name": "qwen3:8b", "base_url": LAN, "local": True}, "compatible", "qwen3:8b", True),
        ({"name": "ollama:glm:cloud", "local": True}, "compatible", "glm:cloud", False),
        ({"name": "ollama:gpt-oss:120b-cloud"}, "compatible", "gpt-oss:120b-cloud", False),
        ({"name": "x", "provider": "openai", "base_url": "http://localhost"}, "openai", "x", False),
    ],
)
def test_who_serves_a_name_and_whether_it_is_local(home, table, provider, name, local):
    home.configure("work", {"model": table})
    model = agent(home).model
    assert (model.provider, model.name, model.local) == (provider, name, local)


def test_each_mistake_names_its_file_and_key(home):
    file = home.path / "profiles/work/profile.toml"
    mistakes = {
        "model.name": [{}, {"name": "gpt-oss:20b"}, {"name": "openai:"}],
        "model.provider": [{"name": "x", "provider": "antropic"}],
        "model.base_url": [
            {"name": "x", "base_url": url}
            for url in ("localhost:80", "http://localhost:port", "http://me:dummy-key@localhost")
        ],
        "model.local": [{"name": name, "local": True} for name in ("o3", "openrouter:qwen/qwen3")],
        "model.api_key_env": [{**OWN, "api_key_env": "dummy-key"}],
        "model.api_key": [{**OWN, "api_key": "dummy-key"}],
        "model.context_window": [{**OWN, "context_window": size} for size in (0, -1, "8k")],
        "model.output_price": [{**OWN, "input_price": 1}],
        "model.input_price": [{**OWN, "input_price": float("nan"), "output_price": 1}],
        "tools.fetch": [{"fetch": "yes"}],
        "tools.delegate_cost": [{"delegate_cost": -1}],
    }
    for key, tables in mistakes.items():
        for table in tables:
            file.write_text(tomlkit.dumps({key.partition(".")[0]: table}))
            with pytest.raises(ConfigError, match=f"profile.toml: `{key}`") as raised:
                home.profile("work")
            assert "dummy-key" not in str(raised.value)


def test_grants(home):
    assert agent(home).grants == Grants()
    home.configure("work", {"tools": {"fetch": True, "env": ["TOKEN"], "delegate_cost": 2}})
    assert agent(home).grants == Grants(fetch=True, env=("TOKEN",), delegate_cost=2.0)


@pytest.mark.parametrize(
    "wire",
    [
        {"recall": ["work", "personal"]},
        {"retain": "personal"},
        {"wiki.theirs.profile": "personal"},
        {"stores.default.profile": "personal"},
    ],
)
def test_a_wire_makes_a_bridge_and_carries_local_only_with_it(home, wire):
    home.configure_defaults({"model": HOSTED})
    assert not agent(home).bridge
    home.configure("work", wire)
    assert agent(home).bridge
    assert agent(home).model

    home.configure("personal", {"local_only": True})
    assert agent(home).model is None
    assert "reaches 'personal', which is local_only" in agent(home).no_model
    home.configure("work", {"model": OWN})
    assert agent(home).model.local


def test_local_only_withholds_a_remote_model_and_nothing_else(home):
    home.configure_defaults({"model": HOSTED})
    home.configure("personal", {"local_only": True})
    assert [agent(home, name).model for name in ("personal", "common")] == [None, None]
    assert "local_only" in agent(home, "personal").no_model
    assert not agent(home, "common").bridge
    assert agent(home).model
    assert home.profile("common").context("Hello").items


@pytest.mark.parametrize("typo", ["local_only = tru", "localonly = true", "local_only = true\n["])
def test_broken_wiring_that_may_be_local_only_withholds_a_remote_model_from_readers(home, typo):
    home.configure_defaults({"model": HOSTED})
    (home.path / "profiles/personal/profile.toml").write_text(typo)
    assert "local_only" in agent(home, "common").no_model
    assert agent(home).model
    assert home.profile("work").context("Hello").items
