"""The real Hermes, with the plugin, against a scripted model. Names and facts are invented."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from cloison.integrations import hermes as plugin
from cloison.integrations.sessions.tools import CLIENT_TOOLS
from tests.support.agents import results, sent, tool_names
from tests.support.hermes import VENV, Hermes, needs_hermes
from tests.support.hooks import transcripts
from tests.support.operations import remember
from tests.support.talk import episodes

pytestmark = needs_hermes

DONE_BY_HOOKS = ("context", "ask_to_forget")
TOOLS = sorted(f"cloison_{name}" for name in CLIENT_TOOLS if name not in DONE_BY_HOOKS)
SAID = "Nous avons décidé de facturer Belcastel à 45 jours. When is Orvanne's deadline?"
WITH_A_MODEL = """
import json, os, pathlib, subprocess, sys
from tests.support.chat_server import ChatServer, call

with ChatServer() as server:
    server.script(call("cloison_recall", query="Orvanne"), "On 30 June.")
    model = {"provider": "custom", "default": "scripted", "base_url": server.url,
             "api_key": "invented", "context_length": 128000}
    config = {"model": model, "memory": {"provider": "cloison"}}
    pathlib.Path(os.environ["HERMES_HOME"], "config.yaml").write_text(json.dumps(config))
    del os.environ["PYTHONPATH"]
    subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True)
print(json.dumps(server.requests))
"""
# Hermes is slow to start, so one process has sessions of every kind, then runs its command line.
SESSIONS_THEN_A_TURN = """
import json, os, pathlib, sys
from agent import memory_manager
from plugins.memory import load_memory_provider

# Both give up on a turn's memory after a few seconds, which a busy machine may take.
plugin = sys.modules[type(load_memory_provider("cloison")).__module__]
assert plugin._PREFETCH_SECONDS < memory_manager._EXTERNAL_PREFETCH_TIMEOUT_S < 60
assert memory_manager._SYNC_DRAIN_TIMEOUT_S < 60
plugin._PREFETCH_SECONDS = 60
memory_manager._EXTERNAL_PREFETCH_TIMEOUT_S = memory_manager._SYNC_DRAIN_TIMEOUT_S = 60

def session(message, session_id="s", **given):
    manager, shown = memory_manager.MemoryManager(), []
    manager.add_provider(provider := load_memory_provider("cloison"))
    routed = sorted(manager.get_all_tool_names())
    given = {"agent_identity": "default", "platform": "cli", **given}
    manager.initialize_all(session_id, warning_callback=shown.append, **given)
    seen = manager.build_system_prompt() + manager.prefetch_all(message)
    manager.sync_all(message, "Noted.", session_id=session_id)
    manager.flush_pending()
    tools = [schema["name"] for schema in manager.get_all_tool_schemas()]
    return provider, {"seen": seen, "shown": shown, "tools": tools, "routed": routed}

fact = "Orvanne signed contract {} on Monday."
out = {name: session(fact.format(name), **given)[1] for name, given in {
    "unmapped": {"agent_identity": "choir"}, "nameless": {"agent_identity": None},
    "misspelt": {"agent_identity": "typo"}, "cron": {"platform": "cron"},
    "subagent": {"agent_context": "subagent"}, "flush": {"agent_context": "flush"},
    "group": {"chat_type": "group", "session_id": "group"},
    "common": {"agent_identity": "all"},
}.items()}
provider, _ = session("[IMPORTANT: Background process 7 completed. Orvanne signed on Monday.]")
provider._child._process.kill()
provider._child._process.wait()
session("[System note: The previous turn was interrupted.]\\n\\n" + fact.format("A1"))
file = pathlib.Path(os.environ["HERMES_HOME"], "cloison.json")
settings = file.read_text()
file.write_text(json.dumps({**json.loads(settings), "python": "/nowhere/python"}))
out["moved"] = session(fact.format("moved"))[1]
file.unlink()
out["unset"] = session(fact.format("unset"))[1]
file.with_name("sessions.json").write_text(json.dumps(out))
file.write_text(settings)

from hermes_cli.main import main
main()
"""


@pytest.fixture
def hermes(tmp_path, home):
    made = Hermes(tmp_path / "user")
    shutil.copytree(plugin.PLUGIN, made.home / "plugins" / plugin.NAME)
    profiles = {"default": "work", "all": "common", "typo": "wrok"}
    name, text = plugin.settings(home.path, profiles, local=False)
    (made.home / name).write_text(text)
    return made


def test_hermes_gets_its_profile_and_only_its_own_user_teaches_it(hermes, home, work):
    remember(work, "Invoices go out on Fridays", "Facts")
    work.retain("Orvanne confirmed the 30 June deadline.")
    homelab = home.profile("homelab")
    remember(homelab, "CANARI-7Q is the router", "Facts")
    homelab.retain("Orvanne's deadline is saved on CANARI-7Q.")

    home.configure_defaults({"embedder.name": "none"})

    command = [sys.executable, "-c", WITH_A_MODEL, VENV / "bin/python", "-c", SESSIONS_THEN_A_TURN]
    root = Path(__file__).parents[2]
    requests = json.loads(hermes.run(*command, "-z", SAID, writable=[home.path], PYTHONPATH=root))

    first, second, *_ = requests
    assert "Fridays" in first["messages"][0]["content"]
    assert "30 June deadline" in first["messages"][-1]["content"]
    assert set(TOOLS) <= set(tool_names(first))
    assert "30 June deadline" in results(second)[0]
    assert "CANARI" not in sent(requests)
    *earlier, last = transcripts(work)
    assert (len(earlier), last) == (2, [SAID, "On 30 June."])
    assert episodes(work)[1:] == ["Orvanne signed contract A1 on Monday.", SAID]
    assert len(work.handles().changes.proposals()) == 1
    assert transcripts(homelab) == []
    check_the_other_sessions(json.loads((hermes.home / "sessions.json").read_text()))


def check_the_other_sessions(out):
    assert out["common"]["routed"] == TOOLS
    for name, cause in {
        "unmapped": "'choir' is mapped to no cloison profile",
        "nameless": "mapped to no cloison profile",
        "misspelt": "Did you mean 'work'",
        "moved": "/nowhere/python did not answer",
        "unset": "cloison.json cannot be used",
    }.items():
        assert cause in out[name]["shown"][0]
        assert cause in out[name]["seen"]
        assert "<identity" not in out[name]["seen"]
        assert out[name]["tools"] == []
    for name in ("cron", "subagent", "flush", "group", "common"):
        assert "<identity" in out[name]["seen"]
        assert "cloison_recall" in out[name]["tools"]
        assert "cloison_retain" not in out[name]["tools"]
