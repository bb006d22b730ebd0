"""Forgetting across the home: in one profile, in each that reads from it, and in the inbox."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from cloison.admin.migration import inbox
from cloison.errors import CloisonError, WallError
from cloison.home import Home
from cloison.learn.erasure import eraser
from cloison.learn.erasure.about import Findings
from cloison.learn.erasure.plan import Copy, Forgotten, Plan
from cloison.learn.erasure.search import search
from cloison.learn.erasure.wording import Matcher
from cloison.learn.turns import one_at_a_time
from cloison.ops import forget, forget_about
from cloison.review_policy import AS_OWNER

_INBOX = "the inbox"


def copies_of(
    home: Home, profile: str, episodes: Sequence[str] = (), texts: Sequence[str] = ()
) -> Plan:
    """Plan to forget some of a profile's episodes, and some texts, wherever they were copied."""
    handles = home.profile(profile).handles()
    home.settle_erasures(profile)  # An earlier one may have been killed among the readers.
    try:
        plan = forget.copies_of(handles, episodes, texts)
    except WallError as error:
        held = {b.name for b in handles.banks.readable if any(map(b.holds, episodes))}
        writers = [name for name, c in home.configs.readable().items() if c.retain in held]
        if writers and profile not in writers:
            raise WallError(f"{error.cause} That is {writers[0]!r}.", error.code) from error
        raise
    copies, unread = list(plan.copies), list(plan.unread)
    for reader in home.readers_of(profile):
        with _reaching(reader, unread):
            theirs = search(home.profile(reader).handles(), plan.sought)
            copies += (replace(copy, profile=reader) for copy in theirs.copies)
            unread += (f"{place} of {reader}" for place in theirs.unread)
    with _reaching(_INBOX, unread):
        copies += _in_inbox(home, plan)
    return replace(plan, copies=tuple(copies), unread=tuple(unread))


def erase(home: Home, profile: str, plan: Plan, agreed: Collection[str] = ()) -> Forgotten:
    """Carry out a profile's plan there, then at once in the profiles that read from it."""
    elsewhere = {copy.id for copy in plan.copies if copy.profile or copy.place == _INBOX}
    done = forget.erase(home.profile(profile).handles(), AS_OWNER, plan, set(agreed) - elsewhere)
    return _erase_elsewhere(home, profile, plan, agreed, done)


def erase_about(
    home: Home,
    profile: str,
    findings: Findings,
    chosen: Collection[str],
    request: int | None = None,
) -> Forgotten:
    """Erase the chosen mentions of a subject, then their copies in the profiles that read them."""
    handles = home.profile(profile).handles()
    plan, done = forget_about.erase(handles, AS_OWNER, findings, chosen, request)
    return _erase_elsewhere(home, profile, plan, (), done)


def _erase_elsewhere(
    home: Home, profile: str, plan: Plan, agreed: Collection[str], done: Forgotten
) -> Forgotten:
    erased, kept, unread = list(done.erased), list(done.kept), list[str]()
    for reader in home.readers_of(profile):
        with _reaching(reader, unread):
            theirs = _erase_in_reader(home, reader, plan, agreed, done.notice)
            erased += (replace(copy, profile=reader) for copy in theirs.erased)
            kept += (replace(copy, profile=reader) for copy in theirs.kept)
    with _reaching(_INBOX, unread):
        for copy in _in_inbox(home, plan):
            if copy.id in agreed:
                inbox.drop(home, [int(copy.key)])
            (erased if copy.id in agreed else kept).append(copy)
    home.settle_erasures(profile)
    missed = (*done.out_of_reach, *replace(plan, unread=(*plan.unread, *unread)).out_of_reach)
    out_of_reach = tuple(dict.fromkeys(missed))
    return replace(done, erased=tuple(erased), kept=tuple(kept), out_of_reach=out_of_reach)


def _erase_in_reader(
    home: Home, reader: str, plan: Plan, agreed: Collection[str], notice: str
) -> Forgotten:
    """The owner has the words, which find more than a notice's digests do."""
    handles = home.profile(reader).handles()
    with one_at_a_time(handles):
        theirs = search(handles, plan.sought)
        ids = [copy.id for copy in theirs.copies if replace(copy, profile=reader).id in agreed]
        done = eraser.erase(handles, theirs, ids, notify=False)
    if notice:
        eraser.mark_followed(handles, notice)
    return done


def _in_inbox(home: Home, plan: Plan) -> list[Copy]:
    """An entry there was written elsewhere, and goes whole."""
    matcher = Matcher(plan.sought.wordings if plan.sought.is_fact else ())
    return [
        Copy("line", _INBOX, str(number), entry.text, consent="source")
        for number, entry in inbox.waiting(home).items()
        if matcher.saying(entry.text)
    ]


@contextmanager
def _reaching(place: str, unread: list[str]) -> Iterator[None]:
    """A profile that cannot be opened is named, and follows the bank's notice once it can."""
    try:
        yield
    except CloisonError:
        unread.append(place if place == _INBOX else f"the profile {place}")
