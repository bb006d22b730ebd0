import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloison.language.sentences import fragments, sentences


@pytest.mark.parametrize(
    "expected",
    [
        ["Salut !", "Tu as vu le Dr. Aubrac ?", "ok."],
        ["Bring nails, glue, etc. and a saw.", "It is at 192.0.2.15."],
        ["明天续签合同。", "好的。"],
    ],
)
@pytest.mark.parametrize("gap", [" ", "\r\n", " \n\n  "])
def test_sentences_are_cut_where_they_end(expected, gap):
    assert sentences(gap.join(expected)) == expected


@given(st.text("aB.?。» \n"))
def test_nothing_but_space_is_lost(text):
    assert "".join("".join(sentences(text)).split()) == "".join(text.split())


def test_fragments_are_cut_as_the_tombstones_of_format_1_were():
    text = "Plan B. Ask Dr. Aubrac at 192.0.2.15! Why?\nNo"
    assert fragments(text) == ["Plan B", "Ask Dr", "Aubrac at 192.0.2.15", "Why", "No"]
