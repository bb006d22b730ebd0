"""Who is calling, and the care taken with what it is told."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cloison.files import disk
from cloison.profile import Profile
from cloison.text.secrets import redact
from cloison.text.validation import storable


class Exposure:
    """Whether a guest has been given recalled text that someone else may have written."""

    def __init__(self, marker: Path | None = None) -> None:
        """With a `marker` file, it outlasts this object and this process."""
        self._marker = marker
        self._happened = False

    @property
    def happened(self) -> bool:
        return self._happened or bool(self._marker and disk.signature(self._marker))

    def note(self) -> None:
        if self._marker and not self.happened:
            disk.make_folder(self._marker.parent)
            with disk.explaining("write", self._marker):
                self._marker.touch(0o600)
        self._happened = True


@dataclass(frozen=True)
class Guest:
    profile: Profile
    author: str
    """What its writes are signed with."""
    read_only: bool = False
    has_hooks: bool = False
    """They bring it levels 0 and 1, and each message's context."""
    said: Sequence[str] | None = None
    """The user's messages, if the guest shows them."""
    exposure: Exposure = field(default_factory=Exposure)


def safe(text: str) -> str:
    """No secret leaves. A text is made safe before it is framed, so that its frame stays whole."""
    return redact(storable(text))
