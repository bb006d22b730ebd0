"""The inbox is the owner's: no profile's context or tool reaches it."""

import pytest

from cloison.admin.migration import Plan, apply, inbox
from cloison.admin.migration.entries import PlanEntry
from cloison.agent.tools import TOOLS
from tests.support.agents import agent_on, results, sent
from tests.support.chat_server import call, parallel
from tests.support.homes import CANARY, folder, holding


@pytest.mark.parametrize("name", ["work", "common"])
def test_no_tool_reaches_an_entry_that_waits(home, chat_server, tmp_path, name):
    entry = PlanEntry(f"The nas is {CANARY}", tmp_path / "m.md", id="a", profile=name)
    apply(home, Plan(entry.source, "flat file", (entry,)))
    [ledger] = holding(home.path, CANARY)
    (folder(home, name) / "workspace/door").symlink_to(ledger)
    paths = ["door", str(ledger), f"../../../state/{ledger.name}", f"state/{ledger.name}"]
    calls = [
        *(call("read_file", path=path) for path in paths),
        *(call("wiki_read", note=path) for path in paths),
        *(call(tool, query="nas") for tool in ("recall", "wiki_search", "knowledge_search")),
        call("run", command=f"cat {' '.join(paths)}"),
    ]
    chat_server.script(parallel(*calls), "Done.")
    agent_on(home, chat_server, name).ask("Where is the nas?")
    assert len(results(chat_server.requests[-1])) == len(calls)
    assert CANARY not in sent(chat_server.requests)
    assert not {"inbox", "migrate", "place"} & set(TOOLS)
    assert list(inbox.waiting(home).values()) == [entry]
