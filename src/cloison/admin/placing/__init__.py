"""Which profile and level each piece belongs in. It reads across profiles, and writes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice

from cloison.admin.placing.asking import ENTRIES_A_REQUEST, ask
from cloison.admin.placing.evidence import (
    Candidate,
    Directory,
    Entry,
    Verdict,
    across_items,
    among_neighbours,
    candidates,
    is_a_title,
    items_of,
    judge,
    mentions,
    names_held,
    names_in,
    says_a_domain,
)
from cloison.errors import InputError, ModelError, warn_of
from cloison.home import Home
from cloison.home.lifecycle import COMMON
from cloison.language.secrets import find_secrets
from cloison.language.tokens import shorten
from cloison.ops.promote import is_passing
from cloison.placement.level import (
    EPISODE,
    RESIDENT,
    Shelf,
    is_general,
    is_rule,
    party_in,
    party_over,
    shelf_of,
)
from cloison.placement.themes import NO_DOMAIN, Reading, read, themes_of
from cloison.search.embedder import Embedder
from cloison.settings import ModelSettings

_BY_WORDS_ALONE = "Placing goes by words alone, so more entries are unsure."
_CHARACTERS_SENT = 1000
_WORTH_OF_A_HELD_NAME = 3
"""In entries of the batch: the owner put it there."""


@dataclass(frozen=True)
class Piece:
    text: str
    heading: str = ""
    """The title of the section or the file that it stood under."""
    subject: str = ""
    """What that heading says it is about, if it says more than "Notes"."""


@dataclass(frozen=True)
class Placement:
    text: str
    profile: str | None
    level: int
    sure: bool
    reason: str
    about_user: bool


class Placer:
    """It knows the home as it was when first asked: make a new one for each piece of work."""

    def __init__(self, home: Home, model: ModelSettings | None = None) -> None:
        self._home = home
        self._model = model
        self._configs = home.configs.others("")
        self._missions = {
            name: home.configs.missions(name, config)[config.retain].holds if config.retain else ""
            for name, config in self._configs.items()
            if name != COMMON
        }
        self._private = [name for name, config in self._configs.items() if config.local_only]
        if model and not model.local and self._private:
            raise InputError(
                f"{self._private[0]!r} is local_only, and an entry may belong there, so nothing is "
                f"sent to the remote model {model.name!r}. Name a local model, or none."
            )

    def place(self, pieces: Sequence[Piece]) -> list[Placement]:
        """One placement for each piece, in order. Pieces that share a name help one another."""
        if not pieces:
            return []
        items = [items_of(piece.text) for piece in pieces]
        texts, field = self._read([*(piece.text for piece in pieces), *chain(*items)])
        texts, listed = texts[: len(pieces)], iter(texts[len(pieces) :])
        headings = read([piece.heading for piece in pieces])
        entries = [Entry(text, heading, {}) for text, heading in zip(texts, headings, strict=True)]
        shelves = [shelf_of(entry.text, entry.heading.text) for entry in entries]
        verdicts = self._verdicts(entries, shelves, field)
        verdicts = among_neighbours(verdicts, [piece.subject for piece in pieces])
        verdicts = [
            across_items(verdict, shelf, entry, list(islice(listed, len(own))), field)
            for verdict, shelf, entry, own in zip(verdicts, shelves, entries, items, strict=True)
        ]
        placements = list(map(self._placement, pieces, shelves, verdicts))
        return self._with_answers(placements, self._model) if self._model else placements

    def _read(self, texts: Sequence[str]) -> tuple[list[Reading], list[Candidate]]:
        problem = "This home has no embedder."
        if embedder := self._embedder():
            try:
                return read(texts, embedder), candidates(self._missions, embedder)
            except ModelError as error:
                problem = str(error)
        if self._configs:
            warn_of([f"{_BY_WORDS_ALONE} {problem}"])
        return read(texts), candidates(self._missions, None)

    def _embedder(self) -> Embedder | None:
        """That of a local_only profile if there is one, since any entry may belong there."""
        name = next(iter(self._private or self._configs), None)
        return self._home.profile(name).handles().embedder if name else None

    @cached_property
    def _held(self) -> dict[str, set[str]]:
        return {name: names_held(self._home.profile(name).handles()) for name in self._missions}

    def _verdicts(
        self, entries: Sequence[Entry], shelves: Sequence[Shelf], field: Sequence[Candidate]
    ) -> list[Verdict]:
        """In two rounds: the sure entries of the first lend their names to the others."""
        directory = Directory()
        for profile, names in self._held.items():
            directory.note(profile, names, _WORTH_OF_A_HELD_NAME)

        def verdict(entry: Entry, shelf: Shelf) -> Verdict:
            mentioned = mentions(entry.heading.text) | mentions(entry.text.text)
            found = judge(replace(entry, ties=directory.ties(mentioned)), field)
            is_shared = shelf.level <= RESIDENT and is_general(entry.text) and not found.is_told
            return self._of_no_domain(entry, found) if is_shared else found

        def names_lent(entry: Entry, found: Verdict) -> set[str]:
            return names_in(entry.text.text) if found.sure and found.profile != COMMON else set()

        lent = [
            (found.profile or "", names_lent(entry, found))
            for entry, found in zip(entries, map(verdict, entries, shelves), strict=True)
        ]
        for profile, names in lent:
            directory.note(profile, names)
        verdicts = []
        for entry, shelf, own in zip(entries, shelves, lent, strict=True):
            with directory.without(*own):
                verdicts.append(verdict(entry, shelf))
        return verdicts

    def _of_no_domain(self, entry: Entry, found: Verdict) -> Verdict:
        """What is sure of `common` is offered to every profile, so it must name no third party."""
        if len(self._configs) == 1 and COMMON not in self._configs:
            return found
        if name := party_in(entry.text.text) or party_over(entry.heading.text):
            return Verdict(found.profile, False, f"It names {name}, so it may not be for all.")
        if says_a_domain(entry.heading):
            why = f'It stood under "{entry.heading.text}", so it may not be for all.'
            return Verdict(found.profile, False, why)
        if COMMON in self._configs:
            return Verdict(COMMON, True, "It belongs to no domain.")
        return Verdict(None, False, f"It belongs to no domain, and this home has no {COMMON}.")

    def _placement(self, piece: Piece, shelf: Shelf, verdict: Verdict) -> Placement:
        sure, reason = shelf.sure and verdict.sure, f"{verdict.reason} {shelf.reason}"
        if shelf.level == RESIDENT and _may_pass(piece.text):
            sure, reason = False, f"{reason} But it may be a chore, or true of one day only."
        elif shelf.level == RESIDENT and is_a_title(piece.text):
            sure, reason = False, f"{reason} But it may be only a title."
        if verdict.profile and not self._can_hold(verdict.profile, shelf.level):
            sure, reason = False, f"{reason} But {verdict.profile} retains into no bank."
        return Placement(piece.text, verdict.profile, shelf.level, sure, reason, shelf.about_user)

    def _can_hold(self, profile: str, level: int) -> bool:
        return level != EPISODE or bool(self._configs[profile].retain)

    def _with_answers(self, placements: list[Placement], model: ModelSettings) -> list[Placement]:
        common = {COMMON: "The user, and how to answer them: what belongs to no domain."}
        missions = self._missions | (common if COMMON in self._configs else {})
        unsure = [at for at, p in enumerate(placements) if not p.sure and not find_secrets(p.text)]
        for start in range(0, len(unsure), ENTRIES_A_REQUEST):
            batch = unsure[start : start + ENTRIES_A_REQUEST]
            texts = [shorten(placements[at].text, _CHARACTERS_SENT) for at in batch]
            try:
                answers = ask(model, missions, texts)
            except ModelError as error:
                warn_of([f"{len(unsure) - start} left unsure, as {model.name!r} failed. {error}"])
                break
            for at, answer in ((batch[n], answer) for n, answer in answers.items()):
                if self._can_hold(answer.profile, answer.level):
                    reason = f"The rules were unsure, and the model {model.name} chose this."
                    about_user = placements[at].about_user and answer.level == RESIDENT
                    placements[at] = Placement(
                        placements[at].text, answer.profile, answer.level, True, reason, about_user
                    )
        return placements


def _may_pass(text: str) -> bool:
    """ "Buy stamps" is written as "Cite sources" is, but has no word on how to answer."""
    if is_rule(text) or not is_passing(text):
        return False
    return not read([text])[0].words_for(themes_of(NO_DOMAIN))
