"""The plugin in this process, with Hermes and the child process stood in for."""

import sys
from contextlib import contextmanager
from dataclasses import asdict
from importlib import import_module
from types import SimpleNamespace

import pytest

from cloison.integrations.sessions import answer
from cloison.integrations.sessions.ipc_client import Call

PLUGIN = "cloison.integrations.hermes.plugin"


@contextmanager
def provider_on(home):
    child = SimpleNamespace(ask=lambda call, _: asdict(answer.answer(home, Call(**call))))
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "agent.memory_provider", SimpleNamespace(MemoryProvider=object))
        plugin = import_module(PLUGIN)
        patch.setattr(plugin, "_wiring", lambda *_: (child, "work", False))
        try:
            yield plugin.Cloison()
        finally:
            del sys.modules[PLUGIN]
