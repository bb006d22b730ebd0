"""Decides which files of no known format are read as plain text."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import PurePosixPath

SAMPLE_BYTES = 8192
"""How much of a file's beginning these functions need."""

_UNICODE_MARKS = (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")
_CONTROL = re.compile(rb"[\x00-\x06\x0e-\x19\x1c-\x1f]")
_KEY_NAME = re.compile(
    r".*\.(?:env|envrc|pem|key|p8|ppk|ovpn|keytab|tfstate|tfvars|netrc|pgpass|htpasswd|npmrc|pypirc)"
    r"(?:\.(?:local|bak|backup|old|orig)|~)?|\.env[._-].*|id_(?:rsa|dsa|ecdsa|ed25519)(?!.*\.pub).*"
)
_PRIVATE_KEY = re.compile(
    rb"\s*(?:-----BEGIN [A-Z0-9 ]*PRIVATE KEY|---- BEGIN SSH2 |PuTTY-User-Key-File)"
    rb"|(?:#.*\n)*AGE-SECRET-KEY-"
)
_SENSITIVE_NAME = re.compile(
    r"(?:^|[\W_])(?:env|secrets?|credentials?|creds|passwords?|passwd|shadow|tokens?|keys?|apikey"
    r"|vault|kubeconfig|htpasswd|netrc|pgpass|wg\d)(?:$|[\W_])"
)
_VARIABLE = re.compile(rb"(?:export )?[A-Z][A-Z\d_]*=.*")
_ONE_TOKEN = re.compile(rb"\s*[\w+/=.:-]{16,}\s*")
_LOCK_FILE = re.compile(
    r".*(?:\.lock|[.-]lock\.(?:json|ya?ml|hcl)|\.lockfile)|go\.sum|npm-shrinkwrap\.json"
)
_NOT_PROSE = re.compile(r".*(?:\.(?:min\.\w+|map|svg|ps|eps|crt|cer|csr|pub|asc|sig|bak|orig)|~)")
_LONGEST_LINE = 4000
_TOOL_FOLDERS = frozenset(
    {"node_modules", "bower_components", "site-packages", "dist-packages", "__pycache__"}
)
_TOOL_MARKERS = ("pyvenv.cfg", "CACHEDIR.TAG", "conda-meta/history")


def is_text(start: bytes) -> bool:
    """Whether a file that begins with these bytes is text, in whatever encoding."""
    start = start[:SAMPLE_BYTES]
    if start.startswith(_UNICODE_MARKS):
        return b"\0\0\0\0" not in start
    even, odd = start[::2], start[1::2]
    wide = next((text for text, gaps in ((even, odd), (odd, even)) if not gaps.strip(b"\0")), None)
    return not _CONTROL.search(start if wide is None or len(start) < 4 else wide)


def holds_keys(name: str, start: bytes) -> bool:
    """Whether it is a private key or a file of credentials, which is never read."""
    return bool(_KEY_NAME.fullmatch(PurePosixPath(name).name.lower()) or _PRIVATE_KEY.match(start))


def is_lock_file(name: str) -> bool:
    return bool(_LOCK_FILE.fullmatch(name.lower()))


def is_for_people(name: str, start: bytes) -> bool:
    """Whether it is text that shows no sign of holding secrets, or of being a program's output."""
    name = name.lower()
    if not is_text(start) or holds_keys(name, start) or _ONE_TOKEN.fullmatch(start):
        return False
    if _SENSITIVE_NAME.search(name) or _NOT_PROSE.fullmatch(name):
        return False
    lines = [line for line in map(bytes.strip, start.splitlines()) if line[:1] not in b"#"]
    is_environment = lines and all(map(_VARIABLE.fullmatch, lines))
    is_minified = name.endswith(("js", "css")) and any(len(one) > _LONGEST_LINE for one in lines)
    return not (is_environment or is_minified)


def in_tool_folders(paths: Iterable[str]) -> Callable[[str], bool]:
    """Return a test of whether a path lies among installed packages, caches or Git's objects.

    Some of those folders are known by a file that they hold, which is among `paths`.
    """
    marked = {
        path.removesuffix(marker)
        for path in paths
        for marker in _TOOL_MARKERS
        if path.endswith(f"/{marker}")
    }

    @cache
    def is_a_tools(folder: str) -> bool:
        above, _, name = folder.rpartition("/")
        return bool(folder) and (
            name in _TOOL_FOLDERS
            or name.endswith(".git")
            or f"{folder}/" in marked
            or is_a_tools(above)
        )

    return lambda path: is_a_tools(path.rpartition("/")[0])
