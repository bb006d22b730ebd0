"""What is kept of one session of a guest."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from cloison.errors import warn_of
from cloison.files import disk
from cloison.guests.guest import safe
from cloison.learn.turns import learn_live
from cloison.profile import Profile
from cloison.records.messages import Message
from cloison.text.keys import as_key
from cloison.text.secrets import find_secrets

_TURNS_OF_HISTORY = 4


@dataclass(frozen=True)
class Session:
    """Each write can be made twice, since a guest asks again if the server dies under it."""

    profile: Profile
    channel: str
    key: str
    untrusted: bool = False

    def said_by_user(self) -> list[str]:
        return [message.text for message in self._messages() if message.role == "user"]

    def history(self, message: str) -> list[str]:
        """The user's last turns before this message."""
        earlier = self._messages()
        if earlier[-1:] == [Message("user", safe(message))]:
            earlier.pop()
        return [said.text for said in earlier if said.role == "user"][-_TURNS_OF_HISTORY:]

    def record(self, message: str, reply: str = "") -> None:
        """With no reply, the message waits for `conclude`."""
        for secret in find_secrets(message)[:1]:
            warn_of([f"Your message held {secret.kind}, which cloison did not store."])
        turn = [Message("user", safe(message)), Message("assistant", safe(reply))]
        turn = turn if reply.strip() else turn[:1]
        with self._alone():
            last = self._messages()[-len(turn) :]
            if last != turn:
                self._append(turn[1:] if last[-1:] == turn[:1] else turn)
            with disk.explaining("remove", self._skip_marker):
                self._skip_marker.unlink(missing_ok=True)

    def skip_reply(self) -> None:
        """Note that the next reply answers a prompt that is not kept.

        An interrupted message still waits for its own reply, and would be given that one.
        """
        if self._awaits_reply():
            with self._alone(), disk.explaining("write", self._skip_marker):
                self._skip_marker.touch(0o600)

    def conclude(self, reply: str) -> None:
        """A reply to no message of the user's is not kept."""
        with self._alone():
            if reply.strip() and self._awaits_reply():
                self._append([Message("assistant", reply)])

    def learn(self) -> list[str]:
        """Learn from the turn that has ended, and return what its user, if trusted, is told."""
        handles = self.profile.handles()
        if (conversation := handles.conversations.keyed(*self._name)) is None:
            return []
        learned = learn_live(handles, conversation)
        return [] if self.untrusted else [*learned.receipts, *learned.warnings]

    def _awaits_reply(self) -> bool:
        is_unanswered = [said.role for said in self._messages()[-1:]] == ["user"]
        return is_unanswered and not self._skip_marker.exists()

    @property
    def _skip_marker(self) -> Path:
        name = sha256(repr(self._name).encode()).hexdigest()[:32]
        return self.profile.handles().folder.resolve(f"cache/turns/{name}.skip")

    @property
    def _name(self) -> tuple[str, str]:
        return as_key(self.channel), as_key(self.key)

    def _messages(self) -> list[Message]:
        conversations = self.profile.handles().conversations
        found = conversations.keyed(*self._name)
        return [entry.message for entry in conversations.entries(found)] if found else []

    def _append(self, messages: list[Message]) -> None:
        conversations = self.profile.handles().conversations
        conversation = conversations.for_key(*self._name, untrusted=self.untrusted)
        for message in messages:
            conversations.append(conversation, message)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        lock = self.profile.handles().folder.resolve("cache/turns/guests.lock")
        disk.make_folder(lock.parent)
        with disk.locked(lock):
            yield
