"""The server as a service of its user's session, under systemd or launchd."""

import os
import plistlib
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from cloison.errors import InputError, NotFoundError
from cloison.storage import disk

_LONGEST_WAIT_SECONDS = 30
_UNIT = """\
[Unit]
Description=cloison

[Service]
ExecStart={command}
Restart=on-failure
RestartSec=5
UMask=0077

[Install]
WantedBy=default.target
"""


@dataclass(frozen=True)
class Service:
    file: Path
    content: bytes
    starting: Sequence[Sequence[str]]
    stopping: Sequence[str]

    def install(self) -> None:
        """Start it now and at each login, in place of an earlier one for the same home."""
        if not shutil.which(manager := self.stopping[0]):
            raise NotFoundError(
                f"There is no {manager} here, so no service was installed. Have your own "
                "supervisor run `cloison serve --quiet`."
            )
        if (earlier := disk.read_bytes(self.file)) is not None:
            _attempt(self.stopping)  # It may not be running, and starting tells of real trouble.
        disk.replace(self.file, earlier, self.content)
        for command in self.starting:
            if complaint := _attempt(command):
                disk.replace(self.file, self.content, earlier)
                raise InputError(
                    f"`{shlex.join(command)}` failed, so the service is not running: {complaint} "
                    "Run this from your own login session, not through su or sudo."
                )

    def uninstall(self) -> str:
        """Returns the manager's complaint, if it could not stop the service."""
        if (content := disk.read_bytes(self.file)) is None:
            raise NotFoundError(f"This home has no service: there is no {self.file}.")
        complaint = _attempt(self.stopping)
        disk.replace(self.file, content, None)
        return complaint


def service_for(home: Path, options: Sequence[str], platform: str = sys.platform) -> Service:
    """One for each home."""
    name = f"cloison-{sha256(bytes(home)).hexdigest()[:8]}"
    command = [sys.executable, "-P", "-m", "cloison", "--home", str(home), "serve", *options]
    if platform == "darwin":
        return _launchd(name, command, home)
    if platform == "linux":
        return _systemd(f"{name}.service", command)
    raise InputError("A service needs systemd or launchd. Start `cloison serve` at login instead.")


def _systemd(unit: str, command: Sequence[str]) -> Service:
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    manager = ("systemctl", "--user")
    return Service(
        settings / "systemd" / "user" / unit,
        os.fsencode(_UNIT.format(command=" ".join(map(_quoted, command)))),
        starting=[(*manager, "daemon-reload"), (*manager, "enable", "--now", unit)],
        stopping=(*manager, "disable", "--now", unit),
    )


def _launchd(label: str, command: Sequence[str], home: Path) -> Service:
    file, domain = Path.home() / "Library/LaunchAgents" / f"{label}.plist", f"gui/{os.getuid()}"
    log = str(home / "state" / "serve.log")
    agent = {
        "Label": label,
        "ProgramArguments": list(command),
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "StandardOutPath": log,
        "StandardErrorPath": log,
        "Umask": 0o077,
    }
    return Service(
        file,
        plistlib.dumps(agent),
        starting=[("launchctl", "bootstrap", domain, str(file))],
        stopping=("launchctl", "bootout", f"{domain}/{label}"),
    )


def _quoted(word: str) -> str:
    """systemd expands % and $ even between quotes."""
    escapes = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "%": "%%", "$": "$$"}
    return f'"{word.translate(str.maketrans(escapes))}"'


def _attempt(command: Sequence[str]) -> str:
    """What went wrong, if anything did."""
    try:
        done = subprocess.run(
            command, capture_output=True, errors="replace", timeout=_LONGEST_WAIT_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"{error}."
    return (done.stderr.strip() or f"Exit code {done.returncode}.") if done.returncode else ""
