"""A program: `launcher.py RULES COMMAND...` runs the command under Landlock.

It stays outside, as the parent of every orphan, to end them all when the command is over.
It imports nothing of cloison, so that it starts at once.
"""

import ctypes
import json
import os
import signal
import socket
import struct
import sys
from pathlib import Path
from typing import Any

OLDEST_ABI = 6
"""Linux 6.12, the first that keeps a command from signalling the processes outside."""

# The audit architecture, then the numbers of socket and socketpair.
_MACHINES = {"x86_64": (0xC000003E, 41, 53), "aarch64": (0xC00000B7, 198, 199)}
_IO_URING_SETUP, _FIRST_X32_CALL = 425, 0x40000000
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_CALL, _ARCHITECTURE, _FAMILY, _TYPE, _TYPE_MASK = 0, 4, 16, 24, 0xF
_ALLOW, _DENY = (_RETURN, 0, 0, 0x7FFF0000), (_RETURN, 0, 0, 0x0005000D)  # with EACCES
_SET_PDEATHSIG, _SET_SECCOMP, _SET_CHILD_SUBREAPER, _FILTER_MODE = 1, 22, 36, 2
_CAPABILITIES_V3 = 0x20080522


def main(rules: dict[str, Any], command: list[str]) -> int:
    awaited = {signal.SIGTERM, signal.SIGCHLD}
    signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    _libc("prctl", _SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    _libc("prctl", _SET_PDEATHSIG, signal.SIGTERM, 0, 0, 0)
    if not (shell := os.fork()):
        _confine(rules)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, awaited)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execv(command[0], command)
    try:
        while signal.sigwait(awaited) == signal.SIGCHLD:
            ended, status = os.waitpid(shell, os.WNOHANG)
            if ended:
                code = os.waitstatus_to_exitcode(status)
                return code if code >= 0 else 128 - code
        return 128 + signal.SIGTERM
    finally:
        _end_children()


def _end_children() -> None:
    """As each one dies, its own children become ours."""
    listing = Path(f"/proc/self/task/{os.getpid()}/children")
    while children := [int(child) for child in listing.read_text().split()]:
        for child in children:
            os.kill(child, signal.SIGKILL)
        for child in children:
            os.waitpid(child, 0)


def _confine(rules: dict[str, Any]) -> None:
    sys.path.append(rules["library"])
    from landlockpy import AccessFS, AccessNet, Ruleset, Scope, abi_version, supported

    if not supported() or abi_version() < OLDEST_ABI or os.uname().machine not in _MACHINES:
        sys.exit("it needs Linux 6.12 or later with Landlock on, for x86-64 or ARM64")
    read = AccessFS.READ_FILE | AccessFS.READ_DIR | AccessFS.EXECUTE
    of_a_file = AccessFS.READ_FILE | AccessFS.EXECUTE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE
    scopes = Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET
    with Ruleset(handled_net=AccessNet.NONE, scoped=scopes) as ruleset:
        for paths, access in ((rules["read"], read), (rules["write"], ruleset.handled_fs)):
            for path in paths:
                ruleset.allow_path(path, access if Path(path).is_dir() else access & of_a_file)
        ruleset.restrict()
    _libc("capset", struct.pack("Ii", _CAPABILITIES_V3, 0), bytes(24))  # Root keeps no privilege.
    _filter_sockets([socket.AF_INET, socket.AF_INET6] if rules["network"] else [])


def _filter_sockets(families: list[socket.AddressFamily]) -> None:
    """With seccomp, since Landlock knows only some protocols, and Unix sockets only of late."""
    architecture, new_socket, new_pair = _MACHINES[os.uname().machine]
    steps = [
        (_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 1, 0, architecture), _DENY,
        (_LOAD, 0, 0, _CALL), (_IF_AT_LEAST, 0, 1, _FIRST_X32_CALL), _DENY,
        # A ring makes sockets with no system call.
        (_IF_EQUAL, 0, 1, _IO_URING_SETUP), _DENY,
        # Half of a datagram pair can write to any address.
        (_IF_EQUAL, 0, 6, new_pair), (_LOAD, 0, 0, _TYPE), (_AND, 0, 0, _TYPE_MASK),
        (_IF_EQUAL, 2, 0, socket.SOCK_STREAM), (_IF_EQUAL, 1, 0, socket.SOCK_SEQPACKET),
        _DENY, _ALLOW,
        (_IF_EQUAL, 1, 0, new_socket), _ALLOW, (_LOAD, 0, 0, _FAMILY),
        *(step for family in families for step in ((_IF_EQUAL, 0, 1, family), _ALLOW)),
        _DENY,
    ]  # fmt: skip
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    _libc("prctl", _SET_SECCOMP, _FILTER_MODE, program, 0, 0)


def _libc(function: str, *arguments: int | bytes) -> None:
    words = [ctypes.c_ulong(a) if isinstance(a, int) else a for a in arguments]
    if ctypes.CDLL(None, use_errno=True)[function](*words):
        sys.exit(f"{function} failed: {os.strerror(ctypes.get_errno())}")


if __name__ == "__main__":
    sys.exit(main(json.loads(sys.argv[1]), sys.argv[2:]))
