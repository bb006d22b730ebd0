"""The plugin's child process, started as an installed plugin starts it."""

import runpy
import sys

from cloison.integrations import hermes


def test_the_plugins_child_starts_and_answers(home):
    # By its file, since the plugin's package imports Hermes.
    child = runpy.run_path(str(hermes.PLUGIN / "child.py"))["Child"](sys.executable, str(home.path))
    try:
        call = {"verb": "tools", "profile": "work", "local": True, "channel": "hermes"}
        answer = child.ask(call, 60)
    finally:
        child._stop()
    assert "recall" in [tool["name"] for tool in answer["tools"]]
