"""The second choice, which needs no namespace: the kernel refuses what is not in the view."""

import json
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from cloison.errors import NotFoundError
from cloison.files.disk import explaining
from cloison.files.fence import real
from cloison.tools.sandbox.view import View

_DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")


def prefix(view: View) -> list[str]:
    library = find_spec("landlockpy")
    if not (library and library.origin):
        raise NotFoundError("it needs Linux, and the landlockpy package")
    with explaining("list", "the system's folders"):
        system = [part for path in view.system for part in _around(real(path), view.hidden)]
    rules = {
        "library": Path(library.origin).parents[1],
        "read": [*system, view.links, *view.skills.values()],
        "write": [view.workspace, view.tmp, *_DEVICES],
        "network": view.network,
    }
    launcher = Path(__file__).with_name("launcher.py")
    # Isolated, or Python would import from folders that a command can write to.
    return [sys.executable, "-I", "-S", str(launcher), json.dumps(rules, default=str)]


def _around(path: Path, hidden: tuple[Path, ...]) -> Iterator[Path]:
    """Landlock can only allow, so a folder that holds the home is allowed piece by piece."""
    if not any(place.is_relative_to(path) for place in hidden):
        yield path
    elif path not in hidden:
        for child in path.iterdir():
            if not child.is_symlink():
                yield from _around(child, hidden)
