"""One look at one mailbox: list what is new, then draft a reply to each mail that waits."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time
from importlib import import_module
from pathlib import Path

from cloison.admin.settings import mail_password, raise_last_failure
from cloison.agent import Agent
from cloison.agent.turn import Listener
from cloison.conversations.routes import mail_queues
from cloison.errors import CloisonError, ConflictError, collected_warnings
from cloison.home.routes import Imap
from cloison.language.secrets import redact
from cloison.language.tokens import shorten
from cloison.profile import Profile
from cloison.storage.background import explained
from cloison.storage.disk import signature
from cloison.storage.queue import Task
from cloison.tasks.deliveries import Deliveries, Delivery, digest
from cloison.tasks.jobs import under_lease
from cloison.tasks.mail.mailbox import Mailbox
from cloison.tasks.mail.message import Mail, draft

MOST_FAILURES_IN_A_ROW = 3
"""So many new mails that fail point to the model or the server, and not to a mail."""
_LONGEST_NAMING = 60


_LOOK = "look"


class Drafter:
    def __init__(self, profile: Profile, route: Imap, tell: Callable[[str], None]) -> None:
        self._profile = profile
        self._route = route
        self._tell = tell
        self._deliveries = Deliveries(profile.handles(), route.channel)
        self._cursor = MailCursor(self._deliveries, route)

    async def look_if_due(self, assignment: str) -> None:
        """Raises while anything that has failed still waits. A new `assignment` starts anew."""
        is_new = await asyncio.to_thread(self._cursor.start, assignment)
        with self._cursor.lease(await asyncio.to_thread(self._settings)) as lease:
            if lease:
                await under_lease(
                    self._look(lease, is_new=is_new), lambda: self._cursor.renew(lease)
                )
        await asyncio.to_thread(raise_last_failure, self._profile.handles(), self._route)

    def _settings(self) -> str:
        """The same on each machine, wherever it mounts the home, or they would end every pause."""
        handles, file = self._profile.handles(), self._route.certificate
        route = replace(self._route, certificate=file and Path(file.name))
        env = signature(handles.folder.resolve(".env"))
        return digest(repr((route, handles.agent.model, env and env[0])))

    async def _look(self, lease: Task, *, is_new: bool) -> None:
        async with Mailbox(
            self._route, mail_password(self._profile.handles(), self._route)
        ) as mailbox:
            await self._list(mailbox, is_new=is_new)
            await self._work_through(mailbox, lease)

    async def _work_through(self, mailbox: Mailbox, lease: Task) -> None:
        waiting, failures = self._cursor.waiting, 0
        for _ in range((await asyncio.to_thread(waiting.backlog)).tasks):
            is_first_attempt = True
            try:
                with waiting.claim() as task:
                    if task is None:
                        return
                    is_first_attempt = task.attempts == 1
                    await self._deal_with(mailbox, int(task.key), lease)
                failures = 0
            except CloisonError as error:  # The queue keeps it, with its cause, for a later look.
                failures += is_first_attempt
                if failures == MOST_FAILURES_IN_A_ROW or isinstance(error, ConflictError):
                    raise

    async def _list(self, mailbox: Mailbox, *, is_new: bool) -> None:
        folder, position = await mailbox.open(), await asyncio.to_thread(self._cursor.position)
        if folder.validity == position.validity:
            uids = await mailbox.after(position.uid) if folder.last_uid > position.uid else []
            await asyncio.to_thread(self._cursor.advance, folder.validity, position.uid, uids)
            return
        starts_now = is_new and not self._route.since
        uids = [] if starts_now else await mailbox.since(position.since)
        await asyncio.to_thread(self._cursor.advance, folder.validity, folder.last_uid, uids)

    async def _deal_with(self, mailbox: Mailbox, uid: int, lease: Task) -> None:
        if (fetched := await mailbox.fetch(uid)) is None:
            return
        try:
            mail, delivery, problems = await asyncio.to_thread(self._read, *fetched)
        except Exception as error:  # noqa: BLE001 - parsers raise anything, and would again
            cause = explained(error)
            self._tell(f"No draft for mail {uid}, which is unreadable: answer it yourself. {cause}")
            return
        if await asyncio.to_thread(self._deliveries.is_done, mail.id):
            return
        subject = shorten(redact(mail.subject), _LONGEST_NAMING)
        naming = f'"{subject}"' if subject else f"mail {uid}"
        if delivery is None:
            await asyncio.to_thread(self._deliveries.finish, mail.id)
            self._tell(f"No draft for {naming}: {problems[0]}.")
            return
        with collected_warnings() as warnings:
            text, conversation = await self._answer(delivery)
        await asyncio.to_thread(self._cursor.renew, lease)
        await mailbox.save_once(mail, self._compose(mail, text))
        await asyncio.to_thread(self._deliveries.finish, mail.id)
        drafted = f"Drafted a reply to {naming}, in conversation {conversation}."
        if others := ", ".join(mail.other_recipients()):
            drafted += f" As the mail asks, it is addressed to {others}, who is not its sender."
        self._tell(" ".join([drafted, *problems, *warnings]))

    def _read(self, raw: bytes, size: int) -> tuple[Mail, Delivery | None, list[str]]:
        """No delivery for a mail that takes no answer, and then the reason."""
        mail = Mail(raw, size)
        if reason := mail.why_unanswered(self._route):
            return mail, None, [reason]
        self._compose(mail, "")  # Better to fail before the model is asked.
        return mail, *mail.delivery()

    async def _answer(self, delivery: Delivery) -> tuple[str, str]:
        self._profile.handles().agent.require_model()
        progress = await asyncio.to_thread(self._deliveries.progress, delivery)
        if progress.answer:
            return progress.answer, progress.conversation
        await asyncio.to_thread(import_module, "cloison.models.adapter")  # It takes seconds.
        reply = await Agent(self._profile).turn(
            delivery.text, progress.conversation, Listener(), progress.extras
        )
        return reply.text, reply.conversation

    def _compose(self, mail: Mail, text: str) -> bytes:
        return draft(mail, text, self._route.address, self._deliveries.clock.now())


@dataclass(frozen=True)
class Position:
    since: datetime
    """When the route was first seen, or the day that it names."""
    validity: int | None
    uid: int


class MailCursor:
    def __init__(self, deliveries: Deliveries, route: Imap) -> None:
        self._database, self._channel, self._clock = (
            deliveries.database,
            deliveries.channel,
            deliveries.clock,
        )
        self._route = route
        self._looks, self.waiting = mail_queues(self._database, self._channel, self._clock)

    @contextmanager
    def lease(self, settings: str) -> Iterator[Task | None]:
        """None if no look is due, another worker is looking, or the pause after a failure lasts.

        Other `settings` than last time end every pause, since the owner may have mended something.
        """
        self._schedule(settings)
        with self._looks.claim() as task:
            yield task
            if task:
                with self._database.write() as tx:
                    now = self._clock.now().timestamp()
                    tx.execute(
                        "UPDATE cursors SET looked = ? WHERE channel = ?", now, self._channel
                    )

    def renew(self, task: Task) -> None:
        with self._database.write() as tx:
            held = self._looks.renew(tx, task)
        if not held:
            raise ConflictError("Another process has taken over this mailbox. Let it go on.")

    def start(self, assignment: str) -> bool:
        """Whether this mailbox is new to the route. From now on its mail counts, come what may."""
        route, now = self._route, self._clock.now()
        mailbox = digest(repr((route.host, route.user, route.folder, route.since, assignment)))
        since = datetime.combine(route.since, time(), now.tzinfo) if route.since else now
        with self._database.write() as tx:
            tx.execute(
                "INSERT INTO cursors VALUES (?, '', 0, NULL, 0, 0, '') ON CONFLICT DO NOTHING",
                self._channel,
            )
            is_new = tx.execute(
                "UPDATE cursors SET mailbox = ?, since = ?, validity = NULL, uid = 0 "
                "WHERE channel = ? AND mailbox <> ?",
                mailbox,
                since.timestamp(),
                self._channel,
                mailbox,
            )
        return bool(is_new)

    def position(self) -> Position:
        with self._database.read() as tx:
            [(since, validity, uid)] = tx.rows(
                "SELECT since, validity, uid FROM cursors WHERE channel = ?", self._channel
            )
        return Position(datetime.fromtimestamp(since, UTC), validity, uid)

    def advance(self, validity: int, last_uid: int, uids: Sequence[int]) -> None:
        """A mail is queued in the transaction that moves past it. UIDs of old mean nothing now."""
        with self._database.write() as tx:
            known = tx.value("SELECT validity FROM cursors WHERE channel = ?", self._channel)
            if known != validity:
                for key in self.waiting.keys(tx):
                    self.waiting.drop(tx, key)
            self.waiting.put(tx, map(str, uids))
            tx.execute(
                "UPDATE cursors SET validity = ?, uid = ? WHERE channel = ?",
                validity,
                max([last_uid, *uids]),
                self._channel,
            )

    def _schedule(self, settings: str) -> None:
        with self._database.write() as tx:
            [(looked, known)] = tx.rows(
                "SELECT looked, settings FROM cursors WHERE channel = ?", self._channel
            )
            is_due = not 0 <= self._clock.now().timestamp() - looked < self._route.poll_seconds
            if (is_due or known != settings) and not self._looks.keys(tx):
                self._looks.put(tx, [_LOOK])
            if known != settings:
                tx.execute(
                    "UPDATE cursors SET settings = ? WHERE channel = ?", settings, self._channel
                )
                for queue in (self._looks, self.waiting):
                    for key in queue.keys(tx):
                        queue.hasten(tx, key)
