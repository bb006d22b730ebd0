"""Markdown, kept as written but for what is struck out.

The parser only says where headings, tables and code stand.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from cloison.documents.blocks import (
    Block,
    HeadingBlock,
    Paragraph,
    TableBlock,
    first_title,
    to_pieces,
)
from cloison.documents.document import Document, InputFile
from cloison.documents.formats.plain import paragraphs
from cloison.documents.typography import STRUCK_OUT, scripted
from cloison.language import frontmatter

# A bar divides cells, unless it is escaped or stands in a wikilink or in code.
_CELL = re.compile(r"((?:\\.|\[\[[^\[\]]*\]\]|`[^`]*`|[^|])*)\|")
_EMPHASISED = re.compile(r"(\*{1,3}|__|`)([^*`]+)\1")
_LINE_BREAK = re.compile(r"<br\s*/?>", re.IGNORECASE)
_PROSE = ("paragraph_open", "heading_open", "tr_open", "html_block")
_MAY_BE_STYLED = re.compile(r"~~|<(?:s|del|strike|sup|sub)\b", re.IGNORECASE)
_STYLED = re.compile(
    r"(?P<code>\\.|``(?:[^`]|`(?!`))*+``|`[^`]*+`)"
    r"|(?<!~)~~(?![\s~])(?:[^~]|~(?!~))++(?<!\s)~~"
    r"|<(?P<tag>s|del|strike)(?: [^<>]*+)?>(?:[^<]|<(?!/?(?P=tag)[ >]))*+</(?P=tag)>"
    r"|<(?P<script>sup|sub)>(?P<small>[^<]*+)</(?P=script)>",
    re.IGNORECASE,
)
_ANCHOR = re.compile(r" \{#[\w-]+\}$")


def read(source: InputFile) -> Document:
    text = source.text()
    note = frontmatter.parse(text)
    head = text[: len(text) - len(note.body)]
    blocks = list(_blocks(_as_shown(note.body, source), note.body_line))
    # Frontmatter holds facts too. It opens the first piece, since it is too slight to be one.
    opening = next(
        (i for i, b in enumerate(blocks) if not isinstance(b, HeadingBlock)), len(blocks)
    )
    blocks.insert(opening, Paragraph(head.strip("-\n "), line=2))
    return Document(note.text("title") or first_title(blocks), to_pieces(blocks, source))


def parse(text: str, source: InputFile) -> Iterator[Block]:
    return _blocks(_as_shown(text, source), 1)


def _as_shown(body: str, source: InputFile) -> str:
    """Without what is struck out, but with its line ends, by which the rest is cited."""

    def shown(found: re.Match[str]) -> str:
        if found["code"] is not None:
            return found[0]
        if found["script"]:
            return scripted(found["small"], "sub" if found["script"].lower() == "sub" else "super")
        source.report(STRUCK_OUT)
        return "\n" * found[0].count("\n")

    if not _MAY_BE_STYLED.search(body):
        return body
    lines = body.split("\n")
    # A block at a time, since no mark reaches past its paragraph, nor into code.
    blocks = {tuple(t.map) for t in _parser().parse(body) if t.map and t.type in _PROSE}
    for start, end in blocks:
        lines[start:end] = _STYLED.sub(shown, "\n".join(lines[start:end])).split("\n")
    return "\n".join(lines)


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark").enable("table").disable("inline")


def _blocks(body: str, first_line: int) -> Iterator[Block]:
    lines = body.split("\n")
    done = 0
    for token, following in pairwise([*_parser().parse(body), Token("end", "", 0)]):
        if token.map and _stands_apart(token):
            start, end = token.map
            yield from paragraphs("\n".join(lines[done:start]), first_line + done)
            yield _block(token, following, lines[start:end], first_line + start)
            done = end
    yield from paragraphs("\n".join(lines[done:]), first_line + done)


def _stands_apart(token: Token) -> bool:
    return token.type == "table_open" or (
        token.level == 0 and token.type in ("heading_open", "fence")
    )


def _block(token: Token, following: Token, lines: Sequence[str], line: int) -> Block:
    written = Paragraph("\n".join(lines), line)
    if token.type == "heading_open":
        title = _ANCHOR.sub("", _EMPHASISED.sub(r"\2", following.content))
        return HeadingBlock(int(token.tag[1]), title, written)
    if token.type == "table_open":
        return TableBlock([_cells(row) for row in (lines[0], *lines[2:])], has_header=True)
    return written


def _cells(line: str) -> list[str]:
    """Read from the line itself, since the parser drops cells beyond the header's last."""
    cells = _CELL.findall(line.lstrip("> \t").removeprefix("|") + " |")
    return [_plain(cell.strip()) for cell in cells]


def _plain(cell: str) -> str:
    emphasised = _EMPHASISED.fullmatch(cell)
    return _LINE_BREAK.sub("\n", emphasised[2] if emphasised else cell).replace("\\|", "|")
