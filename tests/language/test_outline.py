import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloison.language.outline import Outline
from cloison.storage.merging import merge

HERMES = "Lives in Nantes\nsince 2019\n§\nServers:\n- hv-01\n- hv-02\n§\nLikes tea"
LINES = ["", "# T", "## S", "- a", "* b", "1. c", "  d", "plain", "§", "---", "<!-- c -->", "-"]
files = st.lists(st.sampled_from(LINES), max_size=12).map("\n".join)
texts = st.lists(st.sampled_from([*LINES, "new"]), max_size=4).map(lambda x: "\n".join(["x", *x]))


def facts(text, **options):
    return [fact.text for fact in Outline(text, **options).facts]


def test_bullets_plain_lines_and_blocks_are_facts():
    text = "# T\n<!-- a\nb -->\n## S\n- one\n  more\n\nplain\nlines\n```\n# no\n- no\n```\n"
    assert facts(text) == ["one\nmore", "plain", "lines", "```\n# no\n- no\n```"]
    assert {fact.section for fact in Outline(text).facts} == {"S"}


def test_hermes_entries_run_to_the_next_separator():
    outline = Outline(HERMES)
    assert facts(HERMES) == [
        "Lives in Nantes\nsince 2019",
        "Servers:\n- hv-01\n- hv-02",
        "Likes tea",
    ]
    assert outline.adding("New", None) == f"{HERMES}\n§\nNew\n"
    assert outline.removing(outline.facts[1]) == "Lives in Nantes\nsince 2019\n§\nLikes tea"


def test_prose_is_kept_by_paragraph():
    assert facts("Never do\nthis.\n\nBe brief.", prose=True) == ["Never do\nthis.", "Be brief."]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("## A\n\n* a\n\n## B\n", "## A\n\n* a\n* new\n\n## B\n"),
        ("## A\n## B\n", "## A\n\n- new\n## B\n"),
        ("## A\n- a", "## A\n- a\n- new\n"),
    ],
)
def test_a_fact_goes_at_the_end_of_its_section(text, expected):
    outline = Outline(text)
    assert outline.adding("new", outline.headings[0]) == expected


@given(files, texts, st.sampled_from([None, "New"]))
def test_any_text_is_added_as_one_fact_and_disturbs_no_other(file, text, section):
    after = Outline(Outline(file).adding(text, section))
    assert [fact.text for fact in after.facts[:-1]] == facts(file)
    assert len(after.headings) == len(Outline(file).headings) + bool(section)


@given(files, st.integers(0, 40))
def test_fitting_keeps_whole_facts_within_the_limit_and_accounts_for_the_rest(file, limit):
    outline = Outline(file)
    kept, left_out = outline.fitting(limit)
    assert len(kept) <= limit
    lines = file.split("\n")
    for fact in set(outline.facts) - set(left_out):
        assert "\n".join(lines[n] for n in fact.lines) in kept


@given(files, files)
def test_merging_with_no_other_edit_is_the_edit(base, edited):
    assert merge(base, base, edited) == merge(base, edited, base) == edited
    assert merge(base, edited, edited) == edited


@given(files, texts, st.data())
def test_an_edit_of_one_fact_leaves_every_other_line_as_it_is(file, text, data):
    outline, lines = Outline(file), file.split("\n")
    if not outline.facts:
        return
    fact = data.draw(st.sampled_from(outline.facts))
    above, below = lines[: fact.lines.start], lines[fact.lines.stop :]
    replaced = outline.replacing(fact, text).split("\n")
    assert (replaced[: len(above)], replaced[len(replaced) - len(below) :]) == (above, below)
    assert len(facts("\n".join(replaced))) == len(outline.facts)
    left = [line for line in outline.removing(fact).split("\n") if line not in ("", "§")]
    assert left == [line for line in above + below if line not in ("", "§")]


@given(files, files, files, files)
def test_edits_on_either_side_of_a_line_that_stays_are_both_kept(top, bottom, new_top, new_bottom):
    def joined(first, second):
        kept = "\n".join(f"kept {n}" for n in range(13))
        return f"{first}\n{kept}\n{second}"

    ours, theirs = joined(new_top, bottom), joined(top, new_bottom)
    assert merge(joined(top, bottom), ours, theirs) == joined(new_top, new_bottom)
