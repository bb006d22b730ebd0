"""Learning from one exchange, from end to end."""

from dataclasses import replace

from cloison.handles import Handles
from cloison.language.wrapping import unwrapped
from cloison.learn import evidence, journal, privacy, proposing
from cloison.learn.belief import Beliefs
from cloison.learn.exchange import Exchange, Finding, Learned
from cloison.learn.judge import Judge, judged
from cloison.review_policy import needs_review


def learn(
    handles: Handles, exchange: Exchange, learned: Learned, judge: Judge | None = None
) -> Finding:
    """Record an exchange, and update what the profile believes. Doing it twice changes nothing."""
    stored, exchange = exchange.message, replace(exchange, message=unwrapped(exchange.message))
    if not exchange.message.strip():  # A client wrote it all, and the reply answers nobody.
        return Finding((), "from here on" if privacy.is_onward(exchange.earlier) else "in part")

    judge = judge or Judge(handles.embedder, learned.warnings.append)
    sentences = judge.sentences(exchange.message, exchange.earlier)
    verdicts = judged(sentences, stored)
    if hidden := privacy.off_the_record(handles, exchange, sentences, learned):
        return Finding(verdicts, hidden)

    kept = evidence.admitted(handles, exchange, sentences, judge, learned)
    if hold := needs_review(handles, exchange.actor, "episode"):
        proposing.propose(handles, exchange, kept.said, hold, learned)
    elif exchange.old:
        evidence.record_past(handles, exchange, kept, judge, learned)
    else:
        recorded = evidence.record(handles, exchange, kept, judge, learned)
        Beliefs(handles, exchange, judge, learned).weigh(kept.said, recorded.repeated)
        journal.note(handles, exchange, kept.said, recorded.options, learned)
    return Finding(verdicts, "" if kept.is_whole else "in part")
