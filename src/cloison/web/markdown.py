"""Markdown as HTML in which nothing runs and nothing loads: tags stay text, images become links."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup

from cloison.language.markdown import Link, new_parser

Resolver = Callable[[Link], str | None]
"""The address of a link into the wiki, or None if it leads nowhere."""

_OUTSIDE = re.compile(r"https?://|mailto:", re.IGNORECASE)
_OUTWARD = Markup('<a href="{}" rel="noopener noreferrer nofollow" target="_blank">')
_TASK = re.compile(r"\[([ xX])\](?=\s|$)")
_HEADINGS_OF_THE_PAGE = 1


def to_html(
    text: str, resolve: Resolver = lambda _: None, ids: Mapping[int, str] | None = None
) -> Markup:
    """`ids` go to the blocks that start on these lines, counted from 0."""
    tokens, unplaced = _parser.parse(text), dict(ids or {})
    for token in tokens:
        if token.nesting > 0 and not token.hidden and token.map and token.map[0] in unplaced:
            token.attrSet("id", unplaced.pop(token.map[0]))
    for item, inline in zip(tokens, tokens[2:], strict=False):
        if item.type == "list_item_open" and inline.children:
            _mark_task(inline.children, inline.content)
    return Markup(_parser.renderer.render(tokens, _parser.options, {"resolve": resolve}))


def _mark_task(children: list[Token], written: str) -> None:
    """Turn the `[ ]` or `[x]` that opens a list item into a check box."""
    if (task := _TASK.match(written)) and children[0].content.startswith(task[0]):
        children[0].content = children[0].content.removeprefix(task[0])
        state = 'aria-label="To do"' if task[1] == " " else 'aria-label="Done" checked'
        box = f'<input type="checkbox" disabled {state}>'
        children.insert(0, Token("html_inline", "", 0, content=box))


def _opening(address: str, resolve: Resolver) -> Markup:
    if _OUTSIDE.match(address):
        return _OUTWARD.format(address)
    return _inward(resolve(Link.from_address(address)))


def _inward(address: str | None) -> Markup:
    return Markup('<a href="{}">').format(address) if address else Markup('<a class="missing">')


def _rule(draw: Callable[[Token, Resolver], str]) -> Callable[..., str]:
    def rule(_: RendererHTML, tokens: Sequence[Token], at: int, __: Any, env: Any) -> str:
        return str(draw(tokens[at], env["resolve"]))

    return rule


def _link(token: Token, resolve: Resolver) -> str:
    return _opening(str(token.attrGet("href")), resolve)


def _image(token: Token, resolve: Resolver) -> str:
    label = Markup("Image: {}</a>").format(token.content or token.attrGet("src"))
    return _opening(str(token.attrGet("src")), resolve) + label


def _wikilink(token: Token, resolve: Resolver) -> str:
    label = token.content.partition("|")[2] or token.content
    return _inward(resolve(Link.parse(token.content))) + Markup("{}</a>").format(label)


def _heading(token: Token, _: Resolver) -> str:
    depth = min(int(token.tag[1]) + _HEADINGS_OF_THE_PAGE, 6)
    if anchor := token.attrGet("id"):
        return Markup('<h{} id="{}">').format(depth, anchor)
    return f"<h{depth}>" if token.nesting > 0 else f"</h{depth}>\n"


def _cell(token: Token, _: Resolver) -> str:
    """The policy forbids the style attribute that would align it."""
    side = str(token.attrGet("style") or "").partition(":")[2]
    return f'<{token.tag} class="{side}">' if side else f"<{token.tag}>"


_parser = new_parser(html=False, extras=("table", "strikethrough"))
for _name, _draw in {
    "link_open": _link,
    "image": _image,
    "wikilink": _wikilink,
    "heading_open": _heading,
    "heading_close": _heading,
    "th_open": _cell,
    "td_open": _cell,
}.items():
    _parser.add_render_rule(_name, _rule(_draw))
