"""A token count that needs no tokenizer, since every chat model has its own."""

import re
from itertools import islice

# Long words split, digits go by threes, and each mark or ideogram is about one token.
_PIECE = re.compile(r"[A-Za-z]{1,7}|[\u00c0-\u024f][a-z]{0,3}|[\u0370-\u06ff]{1,3}|\d{1,3}|\S")


def count_tokens(text: str) -> int:
    """White space is free, so the count of texts joined by it is the sum of their counts."""
    return len(_PIECE.findall(text))


def head_within(text: str, tokens: int) -> str:
    """The longest start of the text that counts no more than `tokens`."""
    beyond = next(islice(_PIECE.finditer(text), tokens, None), None)
    return text[: beyond.start()].rstrip() if beyond else text


def shorten(text: str, limit: int) -> str:
    """At most `limit` characters, cut between words where there are any, and marked as cut."""
    if len(text) <= limit:
        return text
    head = text[: limit - 1]
    whole_words = head if text[limit - 1].isspace() else head.rpartition(" ")[0]
    return (whole_words if len(whole_words) > limit // 2 else head).rstrip() + "…"
