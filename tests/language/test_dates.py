from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cloison.errors import InputError
from cloison.language.dates import Period, parse_moment, periods

WEDNESDAY = date(2026, 6, 10)

# Each line is a text, then its periods as seen from WEDNESDAY. A missing year is 2026.
EXAMPLES = """
2023-05-08 | 2023-05-08
at 2023-05-08T22:30:00Z | 2023-05-08
on 8 May, 2023 | 2023-05-08
on May 8,2023 | 2023-05-08
Monday, May 8th, 2023 | 2023-05-08
the 8th of May 2023 | 2023-05-08
08-May-2023 | 2023-05-08
Dec. 3, 2025 | 2025-12-03
le 1er mars 2026 | 03-01
le premier AOÛT | 08-01
mardi 3 sept. 2024 | 2024-09-03
14/04/2026 | 04-14
04/14/26 | 04-14
14.04.2026 | 04-14
01/02/2024 | 2024-02-01 2024-01-02
livré le 14/04 | 04-14
facture 04/2026 | 04-01..04-30
in June 2023 | 2023-06-01..2023-06-30
en mai | 05-01..05-31
in may | 05-01..05-31
la facture de mars | 03-01..03-31
in 2022 | 2022-01-01..2022-12-31
en 2022 | 2022-01-01..2022-12-31
Q2 2025 | 2025-04-01..2025-06-30
summer 2023 | 2023-06-01..2023-08-31
in the summer of 2023 | 2023-06-01..2023-08-31
l'été dernier | 2025-06-01..2025-08-31
last winter | 2025-12-01..02-28
cet automne | 09-01..11-30
last August | 2025-08-01..2025-08-31
en mai dernier | 05-01..05-31
next March | 2027-03-01..2027-03-31
in May last year | 2025-05-01..2025-05-31
May 8th | 05-08
I moved on 20 June | 2025-06-20
We will move on 3 May | 2027-05-03
l'échéance est le 30 janvier | 2027-01-30
on 29 February | 2028-02-29
early March | 03-01..03-10
at the end of March 2024 | 2024-03-21..2024-03-31
mi-avril | 04-11..04-20
fin 2025 | 2025-09-01..2025-12-31
à la fin du mois | 06-21..06-30
they start in July | 07-01..07-31
the first week of May 2023 | 2023-05-01..2023-05-07
la dernière semaine de mai | 05-25..05-31
the last two weeks of May | 05-18..05-31
the second weekend of May | 05-09..05-10
the last Friday of May | 05-29
the first half of 2024 | 2024-01-01..2024-07-01
la semaine du 3 juin | 06-01..06-07
the week before 9 June 2023 | 2023-06-02..2023-06-08
the Friday before 15 July 2023 | 2023-07-14
the weekend after 9 June 2023 | 2023-06-10..2023-06-11
deux jours après le 9 juin | 06-11
between August 11 and August 15, 2023 | 2023-08-11..2023-08-15
between November and February 2024 | 2023-11-01..2024-02-29
entre le 3 et le 5 mai | 05-03..05-05
du 28 avril au 2 mai 2025 | 2025-04-28..2025-05-02
from 3 May 2024 to 8 June | 2024-05-03..2024-06-08
May 3-5 | 05-03..05-05
between 2019 and 2021 | 2019-01-01..2021-12-31
moved 3 May 2026 to 8 May 2026 | 05-03 05-08
yesterday, and again yesterday | 06-09
last night | 06-09
hier soir | 06-09
avant-hier | 06-08
the day before yesterday | 06-08
aujourd’hui | 06-10
cet après-midi | 06-10
demain | 06-11
après-demain | 06-12
last Tuesday | 06-09
last Wednesday | 06-03
mardi dernier | 06-09
vendredi prochain | 06-12
Tuesday last week | 06-02
I saw her on Friday | 06-05
I'll call on Monday | 06-15
J'ai changé le mot de passe lundi | 06-08
last week | 06-01..06-07
la semaine passée | 06-01..06-07
this past weekend | 06-06..06-07
le week-end dernier | 06-06..06-07
this weekend | 06-13..06-14
J'ai pris rendez-vous pour le 3 juillet | 07-03
Orvanne confirmed 30 June | 06-30
I booked the cottage on 3 May | 05-03
We went hiking this weekend | 06-06..06-07
last month | 05-01..05-31
next month | 07-01..07-31
le mois prochain | 07-01..07-31
last year | 2025-01-01..2025-12-31
l'an dernier | 2025-01-01..2025-12-31
3 days ago | 06-07
a few days ago | 06-05..06-08
il y a deux semaines | 05-24..05-30
il y a sept jours | 06-03
il y a un an | 2025-01-01..2025-12-31
a couple of months ago | 03-01..04-30
dans 3 jours | 06-13
over the past two weeks | 05-27..06-10
ces trois derniers jours | 06-07..06-10
"""

NO_DATE = """
8080
port 2022
hv-02 may restart
192.0.2.14:8443 and 10.12.20.24
Python 3.11.7, version 1.10.2024, v2024-01
un devis de 2024 €
written in 2000 words
It may work, and 2 may be enough. This may help.
May I ask?
We march 5 miles and they march on.
a mission to Mars
Thanks, June!
Il a été payé en trois jours.
I built it in three days.
Orvanne préfère le mardi
every Tuesday
facturation à 45 jours
je facture en fin de mois
Don't fall for it
24/7, 3/4 cup, noté 15/20, 12:30
31 February 2024, 2023-13-45, 45/45/2024
journal/2026-03-04.md
"""


def day(written):
    return date.fromisoformat(written if len(written) == 10 else f"2026-{written}")


def period(written):
    first, _, last = written.partition("..")
    return Period(day(first), day(last or first))


@pytest.mark.parametrize("line", EXAMPLES.strip().splitlines())
def test_reads(line):
    text, expected = line.split(" | ")
    assert periods(text, WEDNESDAY) == [period(written) for written in expected.split()]


@pytest.mark.parametrize("text", ["", *NO_DATE.strip().splitlines()])
def test_finds_no_date(text):
    assert periods(text, WEDNESDAY) == []


def test_an_episode_is_read_from_its_own_date():
    assert periods("hier j'ai changé le disque", date(2025, 3, 12)) == [period("2025-03-11")]


def test_each_sentence_has_its_own_tense():
    text = "We met on Friday. I will call on Friday."
    assert periods(text, WEDNESDAY) == [period("06-05"), period("06-12")]


def test_a_period_includes_both_ends():
    may = period("05-01..05-31")
    assert (may.days, day("05-31") in may, day("06-01") in may) == (31, True, False)
    assert [may.distance(day(d)) for d in ("04-29", "05-15", "06-03")] == [2, 0, 3]


@given(
    st.dates(date(1900, 1, 1), date(2099, 12, 31)),
    st.sampled_from(["%Y-%m-%d", "%d %B %Y", "%A, %B %d, %Y", "%d %b %Y", "%d/%m/%Y"]),
    st.dates(),
)
def test_a_full_date_reads_the_same_from_any_day(meant, style, today):
    assert periods(f"Seen {meant:{style}}.", today)[0] == Period(meant, meant)


@given(st.dates(date(1990, 1, 1), date(2090, 1, 1)))
def test_last_tuesday_is_a_tuesday_of_the_past_seven_days(today):
    [found] = periods("mardi dernier", today)
    assert found.first.weekday() == 1
    assert today - timedelta(7) <= found.first == found.last < today


WORDS = st.sampled_from([*(EXAMPLES + NO_DATE).split(), "0", "999"])


@settings(max_examples=300)
@given(st.lists(WORDS | st.text(max_size=3), max_size=10).map(" ".join), st.dates())
def test_any_text_gives_distinct_forward_periods(text, today):
    found = periods(text, today)
    assert len(set(found)) == len(found)
    assert all(one.first <= one.last for one in found)


@pytest.mark.parametrize("unit", ["1", "1-", " ", ". ", "a/", "end of "])
def test_a_huge_line_is_read_to_its_end(unit):
    assert periods(unit * (50_000 // len(unit)) + " , hier", WEDNESDAY) == [period("06-09")]


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("2026-03-14", date(2026, 3, 14)),
        (" 2026-03-14 09:30 ", datetime.fromisoformat("2026-03-14T09:30")),
        ("2026-06-09T22:30Z", datetime(2026, 6, 9, 22, 30, tzinfo=UTC)),
    ],
)
def test_parses_an_iso_moment(text, moment):
    assert parse_moment(text) == moment


@pytest.mark.parametrize("text", ["", "yesterday", "14/03/2026", "2026-02-30", "2026-03-14T25:00"])
def test_any_other_moment_is_refused_with_the_remedy(text):
    with pytest.raises(InputError, match="Write it as 2026-03-14"):
        parse_moment(text)


@pytest.mark.parametrize("stop", [".", " !", " ?"])
def test_a_tense_ends_with_its_sentence_in_lower_case_too(stop):
    text = f"c'était le pare-feu{stop} on migre le 22 novembre"
    assert [period.first for period in periods(text, date(2026, 10, 1))] == [date(2026, 11, 22)]
