"""What promotion reads in a fact: its subject, whether it lasts, and what it corrects."""

import pytest

from cloison.ops.facts import Line, subject_of
from cloison.ops.promote import is_passing


@pytest.mark.parametrize(
    ("fact", "subject"),
    [
        ("The NAS is at 192.0.2.14", "NAS"),
        ("Orvanne pays at 45 days", "Orvanne"),
        ("Les sauvegardes tournent à 03:00", "Sauvegardes"),
        ("Our contact at Denholm Freight is Ines", "Denholm Freight"),
        ("My dentist is Dr Morel", "Dentist"),
        ("Je facture Belcastel en fin de mois", "Belcastel"),
        ("The main switch is in the garage", "Main switch"),
        ("hv-02 has 64 GB of memory", "hv-02"),
        ("on passe les sauvegardes à 04:00", "Sauvegardes"),
        ("Léa's school opens at 8:20", "Léa"),
        ("Car insurance: 412 € a year, with Maïf", "Car insurance"),
        ("I send invoices on Fridays", None),
    ],
)
def test_a_fact_s_subject(fact, subject):
    assert subject_of(fact) == subject


@pytest.mark.parametrize(
    ("text", "passing"),
    [
        ("I use Debian 12 on all my servers", False),
        ("We pay the VAT quarterly", False),
        ("actually the nas is at 192.0.2.15", False),
        ("Pay the VAT", True),
    ],
)
def test_what_one_does_is_no_chore(text, passing):
    assert is_passing(text) is passing


@pytest.mark.parametrize(
    ("old", "new", "corrects"),
    [
        ("j'habite à Brest", "j'ai déménagé, j'habite à Lorient maintenant", True),
        ("I use Debian 12 on my servers", "I now use Debian 13 on my servers", True),
        ("I work for Norvik.", "I work for Dunmore Freight now.", True),
        ("I work for Norvik", "I work for Dunmore too now", False),
        ("I work for Norvik", "I work for Dunmore", False),
        ("My sister lives in Brest", "My brother lives in Lorient now", False),
        ("I bill Penwick 500 a day", "I bill Harlow 600 a day now", False),
    ],
)
def test_the_same_words_about_oneself_with_another_value_are_a_correction(old, new, corrects):
    assert Line("USER.md", old).is_revised_by(new) is corrects


@pytest.mark.parametrize(
    ("old", "new", "corrects"),
    [
        ("(Horaires) lundi de 9h à 12h", "(Horaires) mardi de 10h à 12h", False),
        ("(Exam dates) May 3", "(Exam dates) May 8", False),
        ("(Hosts) 192.0.2.1", "(Hosts) 192.0.2.2", False),
        ("(Mes tarifs) pose : 45 €/h", "(Mes tarifs) pose : 48 €/h", True),
        ("(Penwick) their rate is 640 a day", "(Penwick) their rate is 700 a day", True),
    ],
)
def test_an_item_of_a_list_corrects_only_its_own_line(old, new, corrects):
    assert Line("wiki/Note.md", old).is_revised_by(new) is corrects


@pytest.mark.parametrize(
    ("old", "new", "corrects"),
    [
        ("Le budget est de 4 500 €.", "Le budget est de 9 000 €.", False),
        ("L'IP est 192.0.2.1", "L'IP est 192.0.2.2", False),
        ("The budget is 4,500 €.", "The budget is now 9,000 €.", True),
        ("The rent is 800 €.", "The rent is 850 €.", True),
    ],
)
def test_what_could_be_anyones_corrects_only_if_it_says_so(old, new, corrects):
    assert Line("wiki/Note.md", old).is_revised_by(new) is corrects
