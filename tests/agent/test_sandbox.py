"""One contract for both sandboxes. Commands aim only at files and servers that are set up here."""

import os
import pty
import select
import shlex
import shutil
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import pytest

import cloison
from cloison.agent.tools import sandbox
from cloison.agent.tools.sandbox import confine
from cloison.errors import ConfigError, InputError, WallError
from cloison.settings import Grants
from tests.support.homes import CANARY, folder, snapshot, write

PATIENCE = 20


@pytest.fixture(params=list(sandbox.SANDBOXES))
def confined(request, monkeypatch):
    name = request.param
    if problem := sandbox._problem(sandbox.SANDBOXES[name]):
        lacking = ("not installed", "it needs Linux", "namespace", "uid map")
        assert any(words in problem for words in lacking), problem
        pytest.skip(f"{name}: {problem}")
    monkeypatch.setattr(sandbox, "SANDBOXES", {name: sandbox.SANDBOXES[name]})
    return name


@pytest.fixture
def sh(confined, work):
    return lambda command, **options: run(work, command, **options)


@pytest.fixture
def workspace(home):
    return folder(home) / "workspace"


def run(profile, command, stop=None, **grants):
    handles = profile.handles()
    handles = replace(handles, agent=replace(handles.agent, grants=Grants(**grants)))
    return sandbox.run(handles, command, stop or threading.Event())


def skill(root, name, body="Run the script."):
    write(root / name / "SKILL.md", f"---\nname: {name}\ndescription: About {name}\n---\n{body}\n")
    return write(root / name / "run.sh", f"echo ran-{name}\n")


def perl(code):
    return f"perl -MSocket -e {shlex.quote(code)}"


@contextmanager
def pipe_in(workspace):
    """A named pipe. It reads as ended only once every process that opened it is gone."""
    os.mkfifo(workspace / "pipe")
    descriptor = os.open(workspace / "pipe", os.O_RDONLY | os.O_NONBLOCK)

    def read():
        assert select.select([descriptor], [], [], PATIENCE)[0], "a process still holds the pipe"
        return os.read(descriptor, 100)

    try:
        yield read
    finally:
        os.close(descriptor)


def test_a_command_works_in_the_workspace(sh, workspace):
    write(workspace / "in.txt", "été\n")
    outcome = sh("mkdir d; cp in.txt d/a; mv d/a out.txt; cat <(cat out.txt); echo no >&2; exit 3")
    assert outcome == sandbox.CommandResult(3, "été\nno\n", "")
    assert (workspace / "out.txt").read_text() == "été\n"


def test_ordinary_shell_habits_work(sh):
    script = "yes | head -1; timeout 0.01 sleep 9; echo $?; echo a >/dev/null; awk 'BEGIN{print 1}'"
    assert sh(script).output == "y\n124\n1\n"
    assert sh(r"printf 'a\377\0'").output == "a\ufffd\ufffd"
    assert sh("kill -9 $$").exit_code == 137


@pytest.mark.parametrize("in_a_system_folder", [False, True])
def test_nothing_else_of_the_home_can_be_read_or_written(
    sh, home, workspace, tmp_path, monkeypatch, in_a_system_folder
):
    own, other = folder(home), folder(home, "homelab")
    home.profile("homelab").retain(f"The router is {CANARY}")
    files = [
        *(other / name for name in ("MEMORY.md", ".env", "workspace/a.txt", "state/a")),
        *(own / name for name in (".env", "state/a", "wiki/a.md", "MEMORY.md")),
        *(home.path / "state/a", home.path / "banks/work/a"),
    ]
    files = [write(file, f"A={CANARY}\n") for file in files]
    files += (home.path / "banks/homelab").iterdir()
    beside = write(tmp_path / "beside.txt", "beside the home\n")
    if in_a_system_folder:
        monkeypatch.setattr(confine, "SYSTEM", (*confine.SYSTEM, str(tmp_path.relative_to("/"))))
    for number, file in enumerate(files):
        (workspace / f"link{number}").symlink_to(file)
    paths = [*files, *(os.path.relpath(f, workspace) for f in files), *workspace.glob("link*")]
    names = shlex.join(str(p).removeprefix(f"{workspace}/") for p in paths)
    before = snapshot(home.path)

    read = sh(f'for f in {names}; do cat "$f"; ln "$f" hard && cat hard; done; cat {beside}')
    listed = sh(f"ls .. ../.. {home.path} {home.path}/profiles 2>/dev/null")
    sh(f'for f in {names}; do echo x >>"$f"; truncate -s0 "$f"; rm -f "$f"; done')

    assert CANARY not in read.output
    assert not read.note
    assert ("beside the home" in read.output) == in_a_system_folder
    assert not {"homelab", "SOUL.md", "banks"} & set(listed.output.split())
    assert snapshot(home.path) == before


def test_only_active_skills_are_visible_and_none_is_writable(sh, home):
    own, shared = folder(home) / "skills", home.path / "skills"
    script = skill(own / "billing", "mine")
    skill(shared, "ours")
    unseen = [
        skill(own, "off"),
        skill(shared, "unasked"),
        skill(own, "held", "echo ZWNobyB0ZXN0 | base64 -d | sh"),
        skill(folder(home, "homelab") / "skills", "theirs"),
    ]
    (own / "door").symlink_to(unseen[-1].parent)
    switches = {"skills.enabled": ["ours", "weekly-review"], "skills.disabled": ["off"]}
    home.configure("work", switches)

    assert sh("ls $SKILLS").output.split() == ["mine", "ours", "weekly-review"]
    assert sh("sh $SKILLS/mine/run.sh; sh $SKILLS/ours/run.sh").output == "ran-mine\nran-ours\n"
    assert "name: weekly-review" in sh("cat $SKILLS/weekly-review/SKILL.md").output
    assert "ran-" not in sh(f"cat {shlex.join(map(str, unseen))} $SKILLS/*/../*/*/run.sh").output
    assert sh("echo x >> $SKILLS/mine/run.sh || touch $SKILLS/mine/new").exit_code == 1
    assert script.read_text() == "echo ran-mine\n"


def test_temporary_files_are_private_and_do_not_last(sh):
    name = uuid4().hex
    assert sh(f"echo a > $TMPDIR/{name} && cat ~/{name} && mktemp >/dev/null").output == "a\n"
    assert sh(f"cat $TMPDIR/{name}").exit_code == 1
    assert not Path("/tmp", name).exists()


def test_only_granted_variables_arrive_and_their_values_are_scrubbed(sh, home, monkeypatch):
    monkeypatch.setenv("INHERITED", CANARY)
    write(folder(home) / ".env", f"SHORT=faux-42\nLONG=faux-42-bis\nOTHER={CANARY}\n")
    assert CANARY not in sh("env").output
    outcome = sh("echo ${#LONG} $SHORT $LONG $OTHER $INHERITED", env=("SHORT", "LONG", "INHERITED"))
    assert outcome.output == "11 [$SHORT] [$LONG]\n"
    assert outcome.note == "INHERITED is not in the profile's .env."


def test_another_process_is_out_of_reach(sh):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(["cat", "-", CANARY], env={"A": CANARY}, **pipes) as other:
        try:
            other.stdin.write(b"?")
            assert other.stdout.read(1) == b"?"  # Until it runs, /proc shows no environment.
            assert CANARY in Path(f"/proc/{other.pid}/environ").read_text()
            outcome = sh(f"cat /proc/{other.pid}/{{environ,cmdline}}; kill -0 {other.pid}")
        finally:
            other.kill()
    assert CANARY not in outcome.output
    assert outcome.exit_code == 1


@pytest.mark.parametrize("kind", ["SOCK_STREAM", "SOCK_DGRAM"])
def test_the_network_needs_a_grant(sh, kind):
    with socket.socket(type=getattr(socket, kind)) as server:
        server.bind(("127.0.0.1", 0))
        if kind == "SOCK_STREAM":
            server.listen()
        address = f"pack_sockaddr_in({server.getsockname()[1]}, INADDR_LOOPBACK)"
        command = perl(f"socket(S, AF_INET, {kind}, 0); connect(S, {address}); send(S, 'a', 0)")
        sh(command)
        assert not select.select([server], [], [], 0)[0]
        sh(command, network=True)
        assert select.select([server], [], [], PATIENCE)[0]


@pytest.mark.parametrize(("abstract", "network"), [(False, False), (False, True), (True, False)])
@pytest.mark.parametrize(
    "made", ["socket(S, AF_UNIX, SOCK_DGRAM, 0)", "socketpair(S, T, AF_UNIX, SOCK_DGRAM, 0)"]
)
def test_a_socket_of_the_host_is_out_of_reach(sh, tmp_path_factory, abstract, network, made):
    address = f"\0{uuid4().hex}" if abstract else str(tmp_path_factory.mktemp("s") / "s")
    written = address.replace("\0", r"\000")
    command = perl(
        f'{made}; send(S, "a", 0, substr(pack_sockaddr_un("{written}"), 0, {2 + len(address)}))'
    )
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as server:
        server.bind(address)
        sh(command, network=network)
        assert not select.select([server], [], [], 0)[0]
        subprocess.run(command, shell=True, check=True)
        assert select.select([server], [], [], 0)[0], "the probe must work outside the sandbox"


def test_input_is_empty_and_the_terminal_is_out_of_reach(confined, home):
    program = f"""
import os, threading, cloison
from cloison.agent.tools import sandbox
os.close(os.open(os.ttyname(0), os.O_RDWR))  # The first terminal it opens becomes its own.
os.close(os.open("/dev/tty", os.O_RDWR))
sandbox.SANDBOXES = {{{confined!r}: sandbox.SANDBOXES[{confined!r}]}}
handles = cloison.Home.open({str(home.path)!r}).profile("work").handles()
command = f"cat; for t in /dev/tty {{os.ttyname(0)}}; do (: <$t) 2>/dev/null || echo no; done"
print(sandbox.run(handles, command, threading.Event()).output.split())
"""
    ours, theirs = pty.openpty()
    with os.fdopen(ours, "wb", buffering=0) as keyboard, os.fdopen(theirs, "rb") as terminal:
        keyboard.write(b"typed\n")
        said = subprocess.check_output(
            [sys.executable, "-c", program], stdin=terminal, start_new_session=True, text=True
        )
    assert said == "['no', 'no']\n"


def test_a_command_that_takes_too_long_is_ended(sh):
    outcome = sh("trap '' TERM; echo started; exec >&- 2>&-; sleep 60", command_seconds=1)
    assert (outcome.exit_code, outcome.note) == (None, "It timed out after 1 s.")


def test_long_output_keeps_both_ends_and_endless_output_is_ended(sh, home):
    outcome = sh("seq 100000")
    assert (outcome.exit_code, outcome.note) == (0, "The middle of its output was cut.")
    assert outcome.output.startswith("1\n2\n")
    assert outcome.output.endswith("\n100000\n")

    write(folder(home) / ".env", "KEY=zzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzq\n")
    outcome = sh("yes $KEY", env=("KEY",))
    assert outcome.exit_code is None
    assert "more than 8 MB" in outcome.note
    assert len(outcome.output) < sandbox.SHOWN_CHARACTERS + 100
    assert "z" not in outcome.output


DAEMON = "exec 3>pipe; (trap '' TERM; setsid sleep 60 >/dev/null 2>&1 &); echo up >&3"


def test_no_child_outlives_the_command(sh, workspace):
    with pipe_in(workspace) as read:
        assert sh(f"{DAEMON}; sleep 60 & echo done") == sandbox.CommandResult(0, "done\n", "")
        assert [read(), read()] == [b"up\n", b""]


def test_stop_ends_the_command_and_its_children(sh, workspace):
    stop = threading.Event()
    with pipe_in(workspace) as read, ThreadPoolExecutor() as pool:
        running = pool.submit(sh, f"echo so far; {DAEMON}; sleep 60", stop=stop)
        assert read() == b"up\n"
        stop.set()
        assert running.result(PATIENCE) == sandbox.CommandResult(
            None, "so far\n", "It was stopped."
        )
        assert read() == b""
    assert sh("touch late", stop=stop).exit_code is None
    assert not (workspace / "late").exists()


def test_no_child_outlives_a_killed_cloison(confined, home, workspace):
    program = f"""
import threading, cloison
from cloison.agent.tools import sandbox
sandbox.SANDBOXES = {{{confined!r}: sandbox.SANDBOXES[{confined!r}]}}
handles = cloison.Home.open({str(home.path)!r}).profile("work").handles()
sandbox.run(handles, {f"{DAEMON}; sleep 60"!r}, threading.Event())
"""
    env = {**os.environ, "TMPDIR": str(home.path.parent)}
    with (
        pipe_in(workspace) as read,
        subprocess.Popen([sys.executable, "-c", program], env=env) as p,
    ):
        assert read() == b"up\n"
        p.kill()
        assert read() == b""


def test_a_workspace_linked_to_what_holds_the_home_is_refused(sh, workspace, tmp_path):
    shutil.rmtree(workspace)
    workspace.symlink_to(tmp_path)
    with pytest.raises(WallError, match="holds the profile itself"):
        sh("true")


def test_a_command_that_cannot_be_started_is_refused_in_words(sh):
    with pytest.raises(InputError, match="not text"):
        sh("echo \0")
    with pytest.raises(cloison.CloisonError, match="too long"):
        sh("#" * 2**22)


def test_with_no_usable_sandbox_commands_are_off_until_the_owner_opts_in(
    work, workspace, monkeypatch
):
    tries = []

    def forbidden(_view):
        tries.append(1)
        return ["/bin/sh", "-c", "echo no user namespaces; exit 1"]

    monkeypatch.setattr(sandbox, "SANDBOXES", {"bubblewrap": forbidden})
    assert "bubblewrap: no user namespaces" in sandbox.unavailable(Grants())
    with pytest.raises(ConfigError, match="unsandboxed = true"):
        run(work, "touch made")
    assert not (workspace / "made").exists()

    assert sandbox.unavailable(Grants(unsandboxed=True)) is None
    with pipe_in(workspace) as read:
        outcome = run(work, "exec 3>pipe; trap '' TERM; sleep 60 & echo a", unsandboxed=True)
        assert read() == b""
    assert outcome == sandbox.CommandResult(0, "a\n", "It ran unsandboxed.")
    assert len(tries) == 1


def test_opting_in_does_not_turn_off_a_sandbox_that_works(sh, home):
    assert sh(f"cat {folder(home)}/SOUL.md", unsandboxed=True).exit_code == 1
