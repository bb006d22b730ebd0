"""Rich Text Format, as it reads with every tracked change accepted."""

import codecs
import math
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from cloison.documents.blocks import (
    Block,
    HeadingBlock,
    PageStart,
    Paragraph,
    TableBlock,
    first_title,
    plain_text,
    to_pieces,
)
from cloison.documents.document import (
    LABEL_CHARACTERS,
    MAX_CELLS,
    MAX_COLUMNS,
    Document,
    InputFile,
)
from cloison.documents.formats import html
from cloison.documents.ooxml import pictures_unread
from cloison.documents.tables import Repeated, merged_across
from cloison.documents.typography import (
    Script,
    Style,
    check_box,
    in_font,
    is_symbol_font,
    join_runs,
)

_TOKEN = re.compile(
    rb"\\([a-zA-Z]{1,32})(-?\d{1,10})? ?|((?:\\'[0-9a-fA-F]{2}|[^\\{}\r\n]++)++)|\\(.)|([{}])",
    re.DOTALL,
)
_ESCAPE = re.compile(rb"\\'(..)")
_SYMBOL_FIELD = re.compile(r'SYMBOL (\d{1,5}) \\f "([^"]*)"')
_DEEPEST_GROUP = 1000
_EDGE_SLACK = 30
_LOGO_AREA = 40 * 567**2
"""In twentieths of a point."""
_HEADING_STYLE = re.compile(r"(?:heading|titre) ?(\d)|title")
_CHARACTERS = {
    **dict.fromkeys(("emspace", "enspace", "qmspace"), " "),
    **{symbol: symbol for symbol in "\\{}"},
    "line": "\n",
    "tab": "\t",
    "emdash": "—",
    "endash": "–",
    "bullet": "•",
    "lquote": "‘",
    "rquote": "’",
    "ldblquote": "“",
    "rdblquote": "”",
    "~": "\u00a0",
    "_": "-",
    "nestcell": " | ",
}
_PARAGRAPH_ENDS = {"par", "sect", "page", "\n", "\r"}
_CODE_PAGES = {
    77: "mac-roman",
    128: "cp932",
    129: "cp949",
    134: "gb18030",
    136: "cp950",
    161: "cp1253",
    162: "cp1254",
    163: "cp1258",
    177: "cp1255",
    178: "cp1256",
    186: "cp1257",
    204: "cp1251",
    222: "cp874",
    238: "cp1250",
}
"""By a font's character set."""
_CODE_PAGE_NAMES = {1200: "cp1252", 10000: "mac-roman", 20127: "cp1252", 28591: "cp1252"}
_WHOLE_FILE = {"mac": "mac-roman", "pc": "cp437", "pca": "cp850"}
_SCRIPTS: dict[str, Script] = {"super": "super", "up": "super", "sub": "sub", "dn": "sub"}
_STORIES = {
    **{f"{edge}{pages}": "margin" for edge in ("header", "footer") for pages in ("", *"lrf")},
    "footnote": "Note",
    "annotation": "Comment",
    "shptxt": "box",
}
"""The groups whose text stands apart from the paragraph that holds them."""
_TABLES = {"fonttbl", "stylesheet", "title"}
_SKIPPED = "skipped"
_NOT_SHOWN = {
    _SKIPPED,
    "colortbl",
    "pict",
    "sp",
    "shprslt",
    "nonshppict",
    "nonesttables",
    "xe",
    "tc",
    "info",
}
_LOOKED_INTO = {"shpinst", "shppict", "ud", "fldinst", "formfield"}


@dataclass
class _Story:
    """The body, a note or a box, as far as it has been read."""

    kind: str = ""
    blocks: list[Block] = field(default_factory=list)
    runs: list[tuple[str, Style]] = field(default_factory=list)
    anchored: list[Block] = field(default_factory=list)
    cell: list[str] = field(default_factory=list)
    row: list[str] = field(default_factory=list)
    edges: list[tuple[int, str]] = field(default_factory=list)
    """Where each cell of the row ends, and how it is merged."""
    merge: str = ""
    rows: list[list[tuple[int, str, str]]] = field(default_factory=list)


@dataclass
class _Group:
    """What holds between a pair of braces."""

    story: _Story
    target: str = ""
    """Where its text goes, if not to the story."""
    font: int = 0
    script: Script = ""
    is_struck: bool = False
    hidden_by: frozenset[str] = frozenset()
    fallback: int = 1
    """How many bytes follow a Unicode character, for programs that lack it."""
    in_table: bool = False
    level: int | None = None
    style: int = -1


def read(source: InputFile) -> Document:
    reader = _Reader(source)
    blocks = reader.read(source.data)
    worded = [Paragraph(text) for text in reader.margins if any(map(str.isalpha, text))]
    return Document(
        first_title(blocks) or reader.title,
        to_pieces(blocks, source) + to_pieces([PageStart("header and footer"), *worded], source),
    )


def parse(data: bytes, source: InputFile) -> list[Block]:
    return _Reader(source).read(data)


class _Reader:
    def __init__(self, source: InputFile) -> None:
        self.title = ""
        self.margins: dict[str, None] = {}
        self._source = source
        self._groups = [_Group(_Story())]
        self._encoding = "cp1252"
        self._fonts: dict[int, str] = {}
        self._encodings: dict[int, str] = {}
        self._styles: dict[int, str] = {}
        self._numbers: dict[str, int] = {}
        """The last value of each control word."""
        self._to_skip = self._pictures = 0
        self._is_optional = False
        self._instruction = ""
        self._markup: list[str] | None = None
        """The web page that Outlook wrapped in RTF, if it is one."""

    def read(self, data: bytes) -> list[Block]:
        if not data.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"{\\rtf"):
            raise ValueError("it does not begin as RTF does")
        for word, number, text, brace in self._source.paced(_tokens(data)):
            if text:
                self._bytes(text)
            elif brace == b"{":
                self._source.check(len(self._groups), _DEEPEST_GROUP, "levels of nesting")
                self._groups.append(replace(self._groups[-1]))
            elif brace:
                self._close()
                if len(self._groups) == 1:
                    break
            elif len(self._groups) > 1:
                self._control(word, number)
        else:
            raise ValueError("it is cut short")
        if self._pictures:
            self._source.report(pictures_unread(self._pictures, "the document"))
        if self._markup:
            return html.parse(_paired("".join(self._markup)), self._source)[1]
        return self._finish(self._groups[0])

    def _close(self) -> None:
        self._to_skip = 0
        if len(self._groups) == 1:
            return
        closed, outer = self._groups.pop(), self._groups[-1]
        if closed.target == "fldinst" != outer.target:
            self._end_field()
        if closed.target == "pict" != outer.target:
            sides = [self._numbers.pop(f"pic{side}goal", 0) for side in "wh"]
            scales = [self._numbers.pop(f"picscale{axis}", 100) / 100 for axis in "xy"]
            self._pictures += math.prod(sides + scales) > _LOGO_AREA
        if closed.story is outer.story:
            return
        blocks, kind = self._finish(closed), closed.story.kind
        text = "\n".join(map(plain_text, blocks))
        if kind == "margin":
            self.margins[text] = None
        elif text and not (outer.is_struck or "deleted" in outer.hidden_by):
            outer.story.anchored += blocks if kind == "box" else [Paragraph(f"[{kind}: {text}]")]

    def _end_field(self) -> None:
        """A check box and a symbol are drawn from the field's instruction, with no result."""
        instruction, self._instruction = self._instruction, ""
        ticked, unless_set = self._numbers.pop("ffres", 25), self._numbers.pop("ffdefres", 0)
        if "FORMCHECKBOX" in instruction:
            self._write(f"{check_box(bool(ticked if ticked in (0, 1) else unless_set))} ")
        elif symbol := _SYMBOL_FIELD.search(instruction):
            self._write(in_font(chr(int(symbol[1])), symbol[2]))

    def _finish(self, group: _Group) -> list[Block]:
        self._end_paragraph(replace(group, in_table=False))
        return group.story.blocks

    def _control(self, word: str, number: int | None) -> None:
        group = self._groups[-1]
        is_optional, self._is_optional = self._is_optional, word == "*"
        self._numbers[word] = number or 0
        if group.target in _NOT_SHOWN and (word, group.target) != ("title", "info"):
            return
        if word == "u" and number is not None:
            self._write(chr(number % 0x10000))
            self._to_skip = group.fallback
        elif word in _CHARACTERS:
            self._write(_CHARACTERS[word])
        elif not (self._redirect(word, group, is_optional) or group.target == "stylesheet"):
            self._set_type(word, 1 if number is None else number, group)
            self._set_encoding(word, number or 0, group)
            self._set_structure(word, number or 0, group)
        if word == "s":
            group.style = number or 0

    def _redirect(self, word: str, group: _Group, is_optional: bool) -> bool:
        """Follow a word that says where the group's text belongs. Returns whether it is one."""
        if word in ("objdata", "mmath"):
            things = "An equation" if word == "mmath" else "A file embedded in it"
            self._source.report(f"{things} was not read. Save the document as DOCX or PDF.")
            group.target = _SKIPPED
        elif word == "nesttableprops":  # It ends a row of a table within a cell.
            self._write("\n")
            group.target = _SKIPPED
        elif word in _STORIES:
            story = _Story(_STORIES[word])
            self._groups[-1] = _Group(story, font=group.font, fallback=group.fallback)
        elif word in _TABLES or word in _NOT_SHOWN or word in ("htmltag", "fldinst", "upr"):
            group.target = word
        elif word == "ud":
            group.target = ""
        elif is_optional and word not in _LOOKED_INTO:
            group.target = _SKIPPED
        else:
            return False
        return True

    def _set_type(self, word: str, number: int, group: _Group) -> None:
        if word == "plain":
            group.script, group.is_struck, group.font = "", False, self._numbers.get("deff", 0)
            group.hidden_by &= {"htmlrtf"}
        elif word in _SCRIPTS or word == "nosupersub":
            group.script = _SCRIPTS.get(word, "") if number else ""
        elif word in ("strike", "striked"):
            group.is_struck = bool(number)
        elif word in ("v", "deleted", "mvfrom", "htmlrtf"):
            group.hidden_by = group.hidden_by | {word} if number else group.hidden_by - {word}
        elif word in ("f", "deff"):
            group.font = number

    def _set_encoding(self, word: str, number: int, group: _Group) -> None:
        if word == "uc":
            group.fallback = number
        elif word in _WHOLE_FILE:
            self._encoding = _WHOLE_FILE[word]
        elif word == "ansicpg" and number:
            self._encoding = codecs.lookup(_CODE_PAGE_NAMES.get(number, f"cp{number}")).name
        elif word == "fcharset" and number in _CODE_PAGES:
            self._encodings[group.font] = _CODE_PAGES[number]
        elif word == "fromhtml":
            self._markup = []

    def _set_structure(self, word: str, number: int, group: _Group) -> None:
        if word in _PARAGRAPH_ENDS and self._markup is not None:
            self._write("\n")
        elif word in _PARAGRAPH_ENDS and not (group.target or group.hidden_by):
            self._end_paragraph(group)
        elif word == "pard":
            group.in_table, group.level, group.style = False, None, -1
        elif word == "outlinelevel" and number < 9:
            group.level = number + 1
        elif word == "intbl":
            group.in_table = True
        else:
            self._set_table(word, number, group)

    def _set_table(self, word: str, number: int, group: _Group) -> None:
        story = group.story
        if word == "trowd":
            story.edges = []
        elif word in ("clvmrg", "clmrg"):
            story.merge = word
        elif word == "cellx":
            story.edges.append((number, story.merge))
            story.merge = ""
        elif word == "cell":
            self._end_paragraph(replace(group, in_table=True))
            story.row.append("\n".join(filter(None, story.cell)))
            story.cell = []
            self._source.check(len(story.row), MAX_COLUMNS, "columns")
        elif word == "row":
            has_edges = len(story.edges) >= len(story.row)
            edges = story.edges if has_edges else [(i, "") for i in range(len(story.row))]
            story.rows.append([(*edge, text) for edge, text in zip(edges, story.row, strict=False)])
            story.row = []

    def _bytes(self, written: bytes) -> None:
        group = self._groups[-1]
        self._is_optional = False
        if group.target in _NOT_SHOWN:
            return
        data = _ESCAPE.sub(lambda pair: bytes([int(pair[1], 16)]), written)
        data, self._to_skip = data[self._to_skip :], max(self._to_skip - len(data), 0)
        is_symbol = not group.target and is_symbol_font(self._fonts.get(group.font, ""))
        encoding = "latin-1" if is_symbol else self._encodings.get(group.font, self._encoding)
        self._write(data.decode(encoding, "replace"))

    def _write(self, text: str) -> None:
        group = self._groups[-1]
        if group.target == "fonttbl":
            self._fonts[group.font] = self._fonts.get(group.font, "") + text.strip(";")
        elif group.target == "stylesheet":
            self._styles[group.style] = text.strip("; ").lower()
        elif group.target == "fldinst":
            self._instruction = (self._instruction + text)[:LABEL_CHARACTERS]
        elif group.target == "title":
            self.title += text
        elif group.target not in ("", "htmltag") or (group.hidden_by and not group.target):
            return
        elif self._markup is not None:
            self._markup.append(text)
        else:
            style = Style(group.script, group.is_struck, self._fonts.get(group.font, ""))
            runs = group.story.runs
            # Each half of a character beyond the first 65,536 is written by itself.
            if runs and "\udc00" <= text[:1] <= "\udfff":
                text = _paired(runs.pop()[0] + text)
            runs += [(text, style)] if text else []

    def _end_paragraph(self, group: _Group) -> None:
        story = group.story
        text = join_runs(story.runs, self._source).strip()
        if story.runs and story.runs[0][0]:
            text = re.sub(r"^([^\t]{1,12})\t", r"\1 ", text)  # After a list's number.
        anchored, story.runs, story.anchored = story.anchored, [], []
        if group.in_table:
            story.cell += [text, *map(plain_text, anchored)]
            return
        story.blocks += _table(story.rows, self._source)
        story.blocks += map(Paragraph, filter(None, (*story.row, *story.cell)))
        story.rows, story.row, story.cell = [], [], []
        name = self._styles.get(group.style, "")
        named = _HEADING_STYLE.fullmatch(name)
        level = group.level or (int(named[1] or 0) if named else None)
        if text and not name.startswith("toc "):
            is_heading = level is not None and len(text) <= LABEL_CHARACTERS
            story.blocks.append(HeadingBlock(level or 0, text) if is_heading else Paragraph(text))
        story.blocks += anchored


def _tokens(data: bytes) -> Iterator[tuple[str, int | None, bytes | None, bytes | None]]:
    """A control word and its number, or else text, or else a brace."""
    position = 0
    while found := _TOKEN.search(data, position):
        word, number, text, symbol, brace = found.groups()
        position = found.end() + (max(int(number or 0), 0) if word == b"bin" else 0)
        yield (
            (word or symbol or b"").decode("latin-1"),
            int(number) if number else None,
            text,
            brace,
        )


def _paired(text: str) -> str:
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _table(rows: list[list[tuple[int, str, str]]], source: InputFile) -> Iterator[Block]:
    """A cell that is wider than those of the fullest row is repeated in each column."""
    columns = [edge for edge, _, _ in max(rows, key=len, default=[])]
    if len(rows) < 2 or len(columns) < 2:  # It only lays text out.
        yield from (Paragraph(text) for row in rows for _, _, text in row)
        return
    source.check(len(rows) * len(columns), MAX_CELLS, "cells")
    grid: list[list[str]] = []
    for row in rows:
        texts: list[str] = []
        for index, (edge, merge, text) in enumerate(row):
            if merge == "clvmrg" and grid and len(texts) < len(grid[-1]):
                text = Repeated(grid[-1][len(texts)])
            elif merge == "clmrg" and texts:
                text = Repeated(texts[-1])
            room = len(columns) - len(texts) - (len(row) - index - 1)
            crossed = bisect_right(columns, edge + _EDGE_SLACK) - len(texts)
            texts += merged_across(text, max(min(crossed, room), 1) if len(row) > 1 else 1)
        grid.append(texts)
    yield TableBlock(grid)
