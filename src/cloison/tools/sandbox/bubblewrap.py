"""The first choice: new namespaces, in which only the view is mounted."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from cloison.errors import NotFoundError
from cloison.files.fence import real
from cloison.tools.sandbox.view import View


def prefix(view: View) -> list[str]:
    if not (program := shutil.which("bwrap")):
        raise NotFoundError("bwrap is not installed")
    return [program, *(str(word) for option in _options(view) for word in option), "--"]


def _options(view: View) -> Iterator[tuple[str | Path, ...]]:
    yield "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"
    if view.network:
        yield ("--share-net",)
    yield "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--dir", "/skills"
    for path in view.system:
        yield "--ro-bind", path, path
        for hidden in view.hidden:
            if hidden.is_relative_to(real(path)):
                yield "--tmpfs", path / hidden.relative_to(real(path))
    for name, folder in view.skills.items():
        yield "--ro-bind", folder, f"/skills/{name}"
    yield "--bind", view.workspace, "/workspace", "--chdir", "/workspace", "--remount-ro", "/"
    for name, value in (("HOME", "/tmp"), ("TMPDIR", "/tmp"), ("SKILLS", "/skills")):
        yield "--setenv", name, value
