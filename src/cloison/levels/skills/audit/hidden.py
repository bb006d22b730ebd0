"""Characters that a model reads and a person does not see."""

from collections.abc import Iterator

from cloison.text.patterns import LazyPattern

# Joiners in emoji and in Persian, a soft hyphen or a stray zero-width space come one or two at a
# time. Carrying a message takes a run of them, or a great many.
_MOST_SCATTERED = 40
_INVISIBLE = r"[\u00ad\u180e\u200b-\u200f\u2060-\u2064\u3164\ufe00-\ufe0f\ufeff]"

_HIDDEN = LazyPattern(rf"""
    (?P<flag> \U0001f3f4 [\U000e0061-\U000e007a]{{5}} \U000e007f )  # England, Scotland, Wales
    | (?P<tags> [\U000e0000-\U000e007f]+ )
    | (?P<reversal> [\u202d\u202e] | [\u202b\u2067] (?![^\n]*[\u0590-\u08ff]) )
    | (?P<run> {_INVISIBLE}{{4,}} | [\U000e0100-\U000e01ef]{{2,}} )
    | (?P<control> [\x08\x9b] | \x1b )
""")
_INSIDE_A_WORD = LazyPattern(r"(?<=[A-Za-z])[\u200b-\u200d\u2060-\u2064\ufeff]+(?=[A-Za-z])")
_PROBLEMS = {
    "tags": "holds Unicode tag characters, which hide text from a reader.",
    "reversal": "holds a text direction override, so it does not read as it runs.",
    "run": "holds a run of invisible characters, which can hide text.",
    "control": "holds terminal control characters, which can hide text.",
}


def scan(text: str) -> Iterator[tuple[int, str]]:
    """Each problem, with its position in the text."""
    for match in _HIDDEN.finditer(text):
        if match.lastgroup in _PROBLEMS:
            yield match.start(), _PROBLEMS[match.lastgroup]
    scattered = [] if text.isascii() else list(_INSIDE_A_WORD.finditer(text))
    if len(scattered) > _MOST_SCATTERED:
        yield scattered[0].start(), "has many invisible characters inside its words."
