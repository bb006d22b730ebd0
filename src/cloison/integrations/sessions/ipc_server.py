"""The socket on which a running server answers hooks and the Hermes plugin."""

import asyncio
import hmac
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from secrets import token_hex

from cloison.errors import CloisonError, collected_warnings
from cloison.home import Home
from cloison.integrations.sessions import ipc_client
from cloison.integrations.sessions.answer import answer
from cloison.integrations.sessions.ipc_client import Answer, Call
from cloison.integrations.sessions.session import context_for
from cloison.profile import Profile
from cloison.storage import disk
from cloison.storage.background import explained
from cloison.tasks import Worker
from cloison.tasks.jobs import TaskResult

_LONGEST_CALL = 64 * 2**20


class IpcServer:
    def __init__(self, home: Home, report: Callable[[TaskResult], None]) -> None:
        self._home = home
        self._report = report
        self._path = ipc_client.folder_of(home.path) / f"{ipc_client.prefix()}{token_hex(4)}.sock"
        self._key = f"{token_hex(16)}\n".encode()
        self._worker = Worker(home, report)
        self._tasks = asyncio.TaskGroup()

    async def run_forever(self) -> None:
        """Until it is cancelled. With no socket clients are only slower, so the server goes on."""
        if not hasattr(socket, "AF_UNIX"):
            return
        try:
            async with self._tasks:
                await self._listen()
        finally:
            _remove(self._path)

    async def _listen(self) -> None:
        try:
            server = await asyncio.start_unix_server(
                self._admit, sock=self._bound(), limit=_LONGEST_CALL
            )
        except (OSError, CloisonError) as error:
            problem = f"Hooks cannot reach this server, and will be slower. {self._path}: {error}"
            self._report(TaskResult("serve", None, error=problem))
        else:
            await server.serve_forever()

    def _bound(self) -> socket.socket:
        disk.make_folder(folder := self._path.parent)
        folder.chmod(0o700)
        with disk.locked(folder / "lock"):
            for stale in filter(_is_dead, ipc_client.sockets_of(self._home.path)):
                _remove(stale)
            self._path.with_suffix(".key").write_bytes(self._key)
            with ipc_client.address_of(self._path) as address:
                return socket.create_server(address, family=socket.AF_UNIX)

    def _admit(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._tasks.create_task(self._serve(reader, writer))

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        call = None
        try:
            with suppress(OSError):  # The client has left.
                writer.write(ipc_client.greeting(self._home.path))
                if hmac.compare_digest(await reader.readline(), self._key):
                    call, answered = await self._answer(await reader.readline())
                    writer.write(answered.line())
                    await writer.drain()
        except ValueError as error:  # A line past the limit.
            writer.write(Answer(error=f"The call is too long to read. {error}").line())
        finally:
            writer.close()
        if call and call.is_time_to_learn:
            await self._afterwards(call)

    async def _answer(self, line: bytes) -> tuple[Call | None, Answer]:
        """The call comes back only if it was answered."""
        try:
            call = Call.read(line)
            answered = await asyncio.to_thread(answer, self._home, call)
        except Exception as error:  # noqa: BLE001 - the client is told, and the server goes on
            return None, Answer(error=explained(error))
        return None if answered.error else call, answered

    async def _afterwards(self, call: Call) -> None:
        """The worker would wait for a silence, and the client's next session may start sooner."""
        try:
            if call.verb == "open":
                await asyncio.to_thread(lambda: _warm(self._home.profile(call.profile)))
        except Exception as error:  # noqa: BLE001 - reported, so that the server goes on
            self._report(TaskResult(call.profile, None, error=explained(error)))
        else:
            await self._worker.learn_now(call.profile)


def _warm(profile: Profile) -> None:
    """Load the skills and the embedder while the user types. Their prompt gets any warning."""
    with collected_warnings():
        context_for(profile, "What was decided about the plan?", "user")


def _is_dead(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as link, ipc_client.address_of(path) as address:
        link.settimeout(ipc_client.GREETING_SECONDS)
        try:
            link.connect(address)
        except OSError as error:
            return isinstance(error, ConnectionRefusedError)
    return False


def _remove(path: Path) -> None:
    for file in (path, path.with_suffix(".key")):
        with suppress(OSError):  # What is left is harmless: no client gets an answer from it.
            file.unlink()
