"""The real Hermes Agent, run where it can reach nothing but loopback and change only its scratch.

Some of its update checks have no switch, so it is never run any other way.
"""

import os
import shutil
import subprocess
from pathlib import Path
from tempfile import gettempdir

import pytest

VENV = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cloison-tests" / "hermes"

needs_hermes = pytest.mark.skipif(
    not ((VENV / "version").exists() and shutil.which("bwrap")),
    reason="needs bubblewrap, and Hermes: tests/support/hermes/install",
)


class Hermes:
    def __init__(self, scratch, **environment):
        self.scratch = scratch
        self.home = scratch / ".hermes"
        self.environment = {
            "HOME": scratch,
            "HERMES_HOME": self.home,
            "TMPDIR": scratch,
            "PATH": f"{VENV / 'bin'}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            **environment,
        }
        scratch.mkdir(parents=True, exist_ok=True)

    def __call__(self, *arguments):
        return self.run(VENV / "bin" / "hermes", *arguments)

    def python(self, code, **environment):
        """With Hermes's own modules at hand."""
        return self.run(VENV / "bin" / "python", "-c", code, **environment)

    def run(self, *command, writable=(), timeout=600, **environment):
        """Any command. Each call has a loopback of its own: start a server in the same command."""
        binds = [
            part for folder in (self.scratch, *writable) for part in ("--bind", folder, folder)
        ]
        walls = ["--unshare-net", "--unshare-pid", "--die-with-parent", "--ro-bind", "/", "/"]
        temporary = ["--ro-bind", gettempdir(), gettempdir()]  # It may lie under /dev.
        mounts = ["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/run", *temporary, *binds]
        done = subprocess.run(
            [shutil.which("bwrap"), *walls, *mounts, "--chdir", self.scratch, "--", *command],
            env={name: str(value) for name, value in (self.environment | environment).items()},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=timeout,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
