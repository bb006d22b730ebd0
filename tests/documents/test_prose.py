"""Markdown and text, and through them how every format's prose is cut."""

from hypothesis import given
from hypothesis import strategies as st

from cloison.documents import read
from cloison.documents.document import PIECE_CHARACTERS, split

SENTENCE = "Le routeur du grenier redémarre chaque nuit. "


def paragraph(sentences):
    return (SENTENCE * sentences).strip()


def cited(text, name="note.md"):
    return [(piece.locator, piece.text) for piece in read(text.encode(), name).pieces]


def test_pieces_follow_headings_and_keep_the_text_as_written():
    text = "# Install\n\n## Network\nUse **eth0**.\n\n```sh\n# up\n\nip a\n```\n\nDisks\n---\nTwo."
    assert cited(text) == [
        ("Install > Network", "# Install\n\n## Network\nUse **eth0**.\n\n```sh\n# up\n\nip a\n```"),
        ("Install > Disks", "Disks\n---\nTwo."),
    ]


def test_ordinary_paragraphs_stay_whole_and_apart():
    first, second = paragraph(9), paragraph(26)
    assert cited(f"{first}\nSuite.\n\n\n{second}\n", "a.txt") == [
        ("lines 1-2", f"{first}\nSuite."),
        ("line 5", second),
    ]


def test_a_title_line_goes_with_what_follows_even_when_nothing_marks_it():
    body = paragraph(26)
    texts = [text for _, text in cited(f"Avant tout\n\n{body}\n\nEnsuite\n\n{body}", "a.txt")]
    assert texts == [f"Avant tout\n\n{body}", f"Ensuite\n\n{body}"]


def test_headings_with_nothing_under_them_are_not_lost():
    assert cited("# Vide\n# Plein\nOui.\n# Fin") == [("Plein", "# Vide\n# Plein\nOui.\n\n# Fin")]
    assert cited("# Seul") == [("Seul", "# Seul")]


def test_a_long_paragraph_is_cut_evenly_between_sentences():
    assert [text for _, text in cited(paragraph(30))] == [paragraph(15), paragraph(15)]


@given(
    st.lists(st.sampled_from(["mot ", "Fin. ", "\n", "\n\n", "合同。", "x" * 700]), max_size=900)
)
def test_splitting_loses_nothing_and_respects_the_size(words):
    parts = list(split("".join(words)))
    assert "".join(parts) == "".join(words)
    assert max(map(len, parts)) <= PIECE_CHARACTERS


@given(st.lists(st.sampled_from(["# {}", "### {}", "{}", "{}.", "- {}", "{} " + paragraph(9)])))
def test_every_line_is_in_exactly_one_piece(forms):
    lines = [form.format(f"w{number}w") for number, form in enumerate([*forms, "{}"])]
    found = " ".join(text for _, text in cited("\n\n".join(lines)))
    assert [found.count(f"w{number}w") for number in range(len(lines))] == [1] * len(lines)


def test_frontmatter_names_the_document_and_stays_searchable():
    document = read(b"---\ntitle: Bail\nloyer: 900\n---\nTrois mois.", "n.md")
    assert document.title == "Bail"
    assert [piece.text for piece in document.pieces] == ["title: Bail\nloyer: 900\n\nTrois mois."]


def test_a_markdown_table_gives_one_piece_per_row():
    text = (
        "# Hôtes\n\nAu grenier :\n\n| Nom | Note |\n|--|--|\n"
        "| **hv-01** | [[NAS|le NAS]] |\n| hv-02 | `a|b` \\| c | de trop |\n"
    )
    first, second = read(text.encode(), "n.md").pieces
    assert (first.locator, first.headings) == ("Hôtes, row 2", ("Hôtes", "Au grenier :"))
    assert first.row == {"Nom": "hv-01", "Note": "[[NAS|le NAS]]"}
    assert second.text == "Nom: hv-02 | Note: `a|b` | c | de trop"
