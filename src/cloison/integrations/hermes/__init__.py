"""What it takes to install cloison as the memory provider of Hermes Agent."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path

NAME = "cloison"

PLUGIN = Path(__file__).parent / "plugin"
"""Copy its files, without `__pycache__`, to `$HERMES_HOME/plugins/cloison/`.

Hermes then needs `provider: cloison` under `memory:` in `$HERMES_HOME/config.yaml`, and the file
that `settings` gives. Each Hermes profile has a HERMES_HOME of its own, and needs all three:
`~/.hermes` for `default`, and `~/.hermes/profiles/NAME` for the others. The plugin's tools are
offered only while Hermes's `memory` toolset is on.
"""


def settings(home: Path, profiles: Mapping[str, str], local: bool) -> tuple[str, str]:
    """The name of the plugin's settings file in HERMES_HOME, and its text.

    `profiles` maps Hermes's profiles to ours. Hermes calls a HERMES_HOME that it does not know
    `custom`. `local` says that Hermes and its model run on the owner's own machines.
    """
    values = {
        "python": sys.executable,
        "home": str(home.absolute()),
        "profiles": dict(profiles),
        "local": local,
    }
    return f"{NAME}.json", json.dumps(values, indent=2) + "\n"
