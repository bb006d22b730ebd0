"""The five levels of knowledge. None of them imports another."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cloison.episodes import Banks
    from cloison.handles.reference import Reference
    from cloison.memory.identity import Identity
    from cloison.memory.resident import Resident
    from cloison.skills import Skills


class Levels:
    """The deeper three are built on first use, so that a command loads only those that it needs."""

    def __init__(
        self,
        identity: Identity,
        resident: Resident,
        skills: Callable[[], Skills],
        reference: Callable[[], Reference],
        banks: Callable[[], Banks],
    ) -> None:
        self.identity = identity
        self.resident = resident
        self._skills, self._reference, self._banks = skills, reference, banks
        self._built = ExitStack()

    @cached_property
    def skills(self) -> Skills:
        return self._built.enter_context(closing(self._skills()))

    @cached_property
    def reference(self) -> Reference:
        return self._built.enter_context(closing(self._reference()))

    @cached_property
    def banks(self) -> Banks:
        return self._built.enter_context(closing(self._banks()))

    def for_strangers(self) -> Levels:
        """A view without what was learnt from conversations. It has nothing of its own to close."""
        return Levels(
            self.identity,
            self.resident,
            lambda: self.skills,
            lambda: self.reference.for_strangers(),
            lambda: self.banks.for_strangers(),
        )

    def close(self) -> None:
        self._built.close()
