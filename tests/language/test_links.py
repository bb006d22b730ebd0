"""Links and mentions, wherever they stand in a text."""

from urllib.parse import quote

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from cloison.handles.mentions import notes_named, paths_named
from cloison.language.markdown import Link, scan, wikilinks

names = st.text("aé合 /.'(&*_<1", min_size=1, max_size=8).map(str.strip).filter(bool)
links = st.builds(Link, names, st.just("") | names)
PLACES = [
    "{}", "- {}", "> see {}.", "# {}", "a\nb {}", "**{}**", "`a\nb` {}", "<i\n>a</i> {}",
    "[a](\nhttp://b) {}",
]  # fmt: skip
CODE = ["`{}`", "``a ` {}``", "```\n{}\n```", "~~~\n{}\n~~~", "````\n```\n{}\n````"]


@given(st.lists(st.tuples(links, st.sampled_from(PLACES + CODE), st.sampled_from(["", "|voir"]))))
@example([(Link("a"), form, "") for form in PLACES + CODE])
def test_a_link_is_found_on_its_line_unless_it_is_code(written):
    text, expected = "", []
    for link, place, label in written:
        if place in PLACES:
            line = (text + place).count("\n") + 1
            expected.append(Link(link.target, link.anchor, line))
        text += place.format(f"{str(link)[:-2]}{label}]]") + "\n\n"
    assert scan(text).links == expected
    named = list(dict.fromkeys(Link(link.target, link.anchor) for link in expected))
    assert wikilinks(text) == notes_named(text) == named


@given(st.text(alphabet="[]()!#|^`\\ \n>-ab"))
def test_every_link_found_is_on_a_line_of_the_text(text):
    assert all(1 <= link.line <= text.count("\n") + 1 for link in scan(text).links)


@given(links)
def test_a_markdown_link_means_what_a_wikilink_does(link):
    [found] = scan(f"[voir](./{quote(link.target)}#{quote(link.anchor)})").links
    assert (found.target, found.anchor) == (f"./{link.target}", link.anchor)


SENTENCES = [
    "{}", "Lis {}.", "({})", "« {} » ?", "a@b.fr {}, `@c`", "**{}**", "_{}_", "*Lis {}*.",
    "voir:{}", "a,{}", "“{}”", "[{}]", "l’{}",
]  # fmt: skip


@pytest.mark.parametrize(
    "quoted", ["“mon devis.txt”", "«mon devis.txt»", "«\xa0mon devis.txt\xa0»"]
)
def test_a_path_may_be_in_a_word_processor_s_quotes(quoted):
    assert paths_named(f"Lis @{quoted}, merci") == ["mon devis.txt"]


@pytest.mark.parametrize(
    "address",
    [
        "zoe@b.fr", "**zoe@b.fr**", "mailto:zoe_@b.fr", "z***@b.fr", "*@b.fr", "zoe\u0301@b.fr",
        "root@hv-02:/etc/a.conf", "https://b.fr/@zoe.roy", "ftp://zoe:@b.fr/a",
    ],
)  # fmt: skip
def test_an_address_names_no_path(address):
    assert paths_named(f"Voir {address} demain") == []


@given(names, st.sampled_from(SENTENCES))
def test_a_path_is_named_whatever_surrounds_it(name, sentence):
    path = f"{name}.md"
    assert paths_named(sentence.format(f'@"{path}"')) == [path]
    if " " not in path:
        assert paths_named(sentence.format(f"@{path}")) == [path]
