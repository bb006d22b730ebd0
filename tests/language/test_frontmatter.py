import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from cloison.errors import InputError
from cloison.language import frontmatter
from cloison.language.validation import storable


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("2026-03-04", "2026-03-04"),
        ("12:30", "12:30"),
        ("[no, 010]", ["no", "010"]),
        ("\n- a\n- b", ["a", "b"]),
        ("\n\t- a\n\t- b", ["a", "b"]),
        ("{{date}}", "{{date}}"),
        ("[[Note]]", "[[Note]]"),
        ("Relance client : après 30 jours", "Relance client : après 30 jours"),
        ("Use when: asked\n  twice", "Use when: asked twice"),
        ("value # a comment", "value"),
        ("C#", "C#"),
        (">-\n  folded\n  text", "folded text"),
        ('"unclosed', '"unclosed'),
        ("\n  inner: no", {"inner": "no"}),
        ("!!python/object:os.system x", "x"),
    ],
)
def test_values_keep_their_written_form_and_spoil_no_other(written, value):
    document = frontmatter.parse(f"---\n# comment\nKey: {written}\nnext: 1\n---\nBody\n")
    assert document.fields == {"key": value, "next": "1"}
    assert (document.body, document.problem) == ("Body\n", None)


def test_unclosed_frontmatter_is_reported_and_all_the_text_is_body():
    document = frontmatter.parse("---\ntitle: x\nBody")
    assert document.body == "---\ntitle: x\nBody"
    assert "closes the frontmatter" in document.problem


def test_prose_between_two_rules_is_not_frontmatter():
    assert frontmatter.parse("---\nJust words\n---\nMore").body.startswith("---\nJust")


@given(st.text(st.characters(codec="utf-8", min_codepoint=1)).filter(str.strip))
@example("[" * 40)
def test_what_is_rendered_reads_back_the_same_here_and_in_strict_yaml(text):
    head = frontmatter.render({"title": text, "tags": [text]})
    expected = {"title": text, "tags": [text]}
    assert frontmatter.parse(head).fields == expected
    assert YAML(typ="safe", pure=True).load(head[4:-4]) == expected


@given(st.text(alphabet="-:[]{}&*!|>'\"#?, \n\tab"))
def test_no_head_makes_the_reader_fail_or_lose_the_body(head):
    assert frontmatter.parse(f"---\n{head}\n---\nBody").body.endswith("Body")


VALUES = [
    "x", "true", "false # why", "'no'", "[a, b]", "\n  - a", "{{date}}", '"open', "", ">\n  t",
]  # fmt: skip
heads = st.dictionaries(st.sampled_from(["a", "Flag", "b"]), st.sampled_from(VALUES)).map(
    lambda fields: "".join(f"{key}: {value}\n" for key, value in fields.items())
)


@given(
    heads,
    st.sampled_from(["", "# c\n", "\n"]),
    st.sampled_from(["", "\n", "B\n---\n"]),
    st.booleans(),
)
def test_setting_a_flag_changes_that_line_alone_or_is_refused(head, comment, body, on):
    text = f"---\n{comment}{head}---\n{body}"
    try:
        changed = frontmatter.with_flag(text, ["flag"], on)
    except InputError as error:
        refusal = str(error)
    else:
        assert frontmatter.parse(changed).flag("flag") == on
        before, after = (
            [n for n in t.split("\n") if n[:5].lower() != "flag:"] for t in (text, changed)
        )
        assert after == before
        assert frontmatter.with_flag(changed, ["flag"], on) == changed
        return
    assert "left as it is" in refusal


ESCAPES = [
    "\\0", "\\ud800", "\\UFFFFFFFF", "\\x", '"', "&a ", "*a ", "[", "]", ", ", "? ", "<<: ", "é",
]  # fmt: skip


@given(st.lists(st.sampled_from(ESCAPES), max_size=8).map("".join))
@example('"\\0\\ud800"')
@example('"\\UFFFFFFFF"')
@example("&a [*a , *a ]")
def test_whatever_yaml_can_spell_is_read_as_text_that_can_be_stored(written):
    for text in frontmatter.parse(f"---\ntags: {written}\n---\n").texts("tags"):
        assert storable(text) == text


@pytest.mark.filterwarnings("error")
def test_an_anchor_that_is_used_twice_is_read_without_a_warning():
    fields = frontmatter.parse("---\ntags: &a [&a one, two]\n---\n").fields
    assert fields["tags"] == ["one", "two"]
