"""Forgetting a subject: list what a profile holds on it, and erase what the owner confirms."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from cloison.conversations.receipts import TurnReceipt
from cloison.errors import ConflictError
from cloison.handles import Handles
from cloison.knowledge.manifest import index_name, manifest_file
from cloison.language.validation import require_text
from cloison.learn.erasure import about, apply_pending_erasures, eraser, requests
from cloison.learn.erasure.mentions import Findings
from cloison.learn.erasure.plan import HISTORY, Copy, Forgotten, Plan
from cloison.learn.erasure.search import search
from cloison.learn.turns import one_at_a_time
from cloison.review_policy import Actor
from cloison.search.subject import Subject


def find(handles: Handles, actor: Actor, subject: str, request: int | None = None) -> Findings:
    """List all that the profile holds on a subject, with the words of the `request` for it."""
    actor.require_owner("list what there is to forget")
    apply_pending_erasures(handles)
    said = requests.read(handles, handles.changes.proposal(request)).said if request else ()
    return about.find(handles, require_text(subject, "The subject"), said)


def subject_of(handles: Handles, request: int) -> str:
    """Return what a waiting request is about. Empty if it names nothing."""
    return requests.read(handles, handles.changes.proposal(request)).subject


def ask(handles: Handles, actor: Actor, subject: str) -> TurnReceipt:
    """Leave a request in review. It is all that anyone but the owner can do."""
    checked = Subject(require_text(subject, "The subject"), None, lambda _: None)
    return requests.ask(handles, actor, checked.text)


def _plan(handles: Handles, findings: Findings, chosen: Collection[str]) -> Plan:
    """Plan to erase the mentions whose id is `chosen`, and what repeats them."""
    going = [mention for mention in findings.mentions if mention.id in chosen]
    copies = [copy for mention in going for copy in mention.copies]
    if len({mention.id for mention in going}) < len(set(chosen)) or _has_changed(handles, copies):
        raise ConflictError(
            "What was to be erased has changed since it was listed, so nothing was erased. "
            "List it again."
        )
    plan = search(handles, about.sought_with(handles, findings.subject, copies))
    declined = [m for m in findings.mentions if m not in going and m.reason != "beside"]
    kept = {(copy.key, copy.text) for mention in declined for copy in mention.copies}
    derived = (c for c in plan.copies if not c.consent and (c.key, c.text) not in kept)
    ids = set(plan.sought.episodes)
    cut = (copy for copy in copies if copy.kind != "passage" or copy.key not in ids)
    return replace(plan, copies=tuple(dict.fromkeys([*derived, *cut])))


def erase(
    handles: Handles,
    actor: Actor,
    findings: Findings,
    chosen: Collection[str],
    request: int | None = None,
) -> tuple[Plan, Forgotten]:
    """Erase the chosen mentions for good, and close the requests that this answers."""
    actor.require_owner("forget something")
    with one_at_a_time(handles):
        plan = _plan(handles, findings, chosen)
        going = {(copy.key, copy.text) for copy in plan.copies}
        for asked in requests.waiting(handles):
            if asked.id == request or any((c.key, c.text) in going for c in asked.said):
                handles.changes.discard(handles.changes.proposal(asked.id))
        copies = (*plan.copies, *_take_out_of_stores(handles, plan.copies))
        done = eraser.erase(handles, replace(plan, copies=copies)) if copies else Forgotten((), ())
    left = (
        replace(copy, text=mention.text)
        for mention in findings.mentions
        for copy in mention.copies
        if mention.id not in chosen and (copy.key, copy.text) not in going
        if mention.sure or mention.reason in ("document", "elsewhere")
    )
    reach = dict.fromkeys([*findings.out_of_reach, *done.out_of_reach])
    return plan, replace(done, kept=tuple(left), out_of_reach=tuple(reach))


def _has_changed(handles: Handles, copies: Sequence[Copy]) -> bool:
    """A sentence that has changed is not found. A whole file would take its new text along."""
    whole = (copy for copy in copies if copy.kind == "file" and copy.place == copy.key)
    return any(copy != about.whole_file(handles, copy.key, copy.level) for copy in whole)


def _take_out_of_stores(handles: Handles, copies: Sequence[Copy]) -> list[Copy]:
    """Remove the documents that go from the lists of sources, and return those lines."""
    files, lines = {copy.key for copy in copies if copy.kind == "file"}, list[Copy]()
    for store in handles.stores.own() if files else ():
        if sources := [source for source in store.listed() if source in files]:
            store.remove(*sources)
            handles.databases.of_cache(index_name(store.name)).compact()
            lines += (Copy("version", HISTORY, manifest_file(store.name), s) for s in sources)
    return lines
