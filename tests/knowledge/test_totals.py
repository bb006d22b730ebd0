from decimal import Decimal

import pytest

from cloison import documents
from cloison.knowledge import totals
from cloison.language.amounts import Amount, amount
from tests.support.documents import docx, xlsx

SALES = """Date;Client;Réf;Montant
03/01/2025;Orvanne SARL;0417;1 250,50 €
14/01/2025;Merlan;0418;980,00 €
02/02/2025;Orvanne SARL;0419;12 000,00 €
20/02/2025;Total;0420;-30,25 €
21/02/2025;Merlan;0421;à venir
"""


def report(table, message="total?", characters=5000, in_full=False):
    tables = totals.tables_in(documents.read(table.encode(), "t.csv").pieces)
    return totals.report(tables, message, characters, in_full=in_full)


@pytest.mark.parametrize(
    ("cell", "mark", "value", "unit"),
    [
        ("1\u202f234,56\xa0€", ".", "1234.56", "€"),
        ("$1,234.56", ",", "1234.56", "$"),
        ("1.234,56 EUR", ".", "1234.56", "€"),
        ("CHF 1'234.50", ".", "1234.50", "CHF"),
        ("1,234", ".", "1234", ""),
        ("1,234", ",", "1.234", ""),
        ("0,125", ".", "0.125", ""),
        ("(12.00)", ".", "-12", ""),
        ("($12.00)", ".", "-12", "$"),
        ("−12,5 %", ".", "-12.5", "%"),
        ("-€3", ".", "-3", "€"),
        ("12.00-", ".", "-12", ""),
        ("7,5 h", ".", "7.5", "h"),
        ("12 m²", ".", "12", "m²"),
        ("10⁶", ".", "1000000", ""),
        ("2,5×10⁻³", ".", "0.0025", ""),
        ("1.20E-04", ".", "0.00012", ""),
    ],
)
def test_a_number_is_read_as_its_country_writes_it(cell, mark, value, unit):
    assert amount(cell, mark) == Amount(Decimal(value), unit)


@pytest.mark.parametrize("cell", ["06 12 34 56 78", "01.02.2025", "2025-01-02", "TB-0417", "n/a"])
def test_what_only_looks_like_a_number_is_none(cell):
    assert amount(cell) is None


def test_sums_leave_out_codes_and_name_the_cells_that_are_no_numbers():
    said = report(SALES)
    assert "5 rows" in said
    assert "Montant: sum 14200.25 €" in said
    assert "Réf:" not in said
    assert "row 6" in said


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("le total par client", "- Orvanne SARL: 2 rows; Montant 13250.50 €"),
        ("combien pour Orvanne ?", "Where Client is Orvanne SARL: 2 rows; Montant 13250.50 €"),
        ("totals by month", "- 2025-02: 3 rows; Montant 11969.75 €"),
    ],
)
def test_groups_that_the_message_names(message, expected):
    assert expected in report(SALES, message)
    assert expected not in report(SALES)


def test_groups_that_it_may_mean_in_other_words():
    assert "- Orvanne SARL: 2 rows" in report(SALES, "per customer", in_full=True)


@pytest.mark.parametrize(
    "rows",
    [
        "a,x,10|b,x,20|c,y,30|Total,,60",
        "a,x,10|b,x,20|c,y,30|,,60",
        "a,x,10|b,x,20|c,y,30|Gesamt,,60",
        "a,x,10|b,x,20|c,y,30|TOTAL,all,60",
        "a,x,10|b,x,20|c,y,30|Total,,55",
        "Total,all,60|a,x,10|b,x,20|c,y,30",
        "a,x,10|b,x,20|Sous-total,,30|c,y,30|Sous-total,,30|Total général,,60",
        "a,x,10|b,x,20|c,y,30|Total HT,,60|TVA,,12|Total TTC,,72",
        "a,x,10|Total,fuel,20|c,y,30",
    ],
)
def test_a_totals_row_is_not_counted_and_data_is_not_taken_for_one(rows):
    said = report("Item,Kind,Cost\n" + rows.replace("|", "\n"))
    assert "has 3 rows" in said
    assert "sum 60," in said


def test_two_currencies_are_not_added_and_a_cut_list_says_so():
    rows = "".join(f"c{n % 90},{n} {'€$'[n % 2]}\n" for n in range(1, 201))
    said = report("Client,Amount\n" + rows, "by client", 600)
    assert ("sum 10100 €" in said, "sum 10000 $" in said) == (True, True)
    assert "smaller groups, not listed" in said


def test_a_last_row_that_may_or_may_not_be_a_total_is_given_both_ways():
    said = report("Item,Cost\nA,10\nB,20\nC,5\nD,15\nE,50\n")
    assert ("sum 50," in said, "With it: 5 rows; Cost 100" in said) == (True, True)


@pytest.mark.parametrize(
    ("table", "total"),
    [
        ("Posten;Betrag|A;1.200|B;3.400|C;12,50|Summe;4.612,50", "4612.50"),
        ("Item;Kind;Cost|a;x;10|b;x;20|c;y;5|d;y;15|Razem;wszystkie;50", "50"),
    ],
)
def test_a_totals_row_in_any_language_is_known_by_its_value(table, total):
    assert f"sum {total}," in report(table.replace("|", "\n"))


@pytest.mark.parametrize("last", ["Total,all,25", "Alles,all,30"])
def test_a_last_row_that_is_counted_and_may_be_a_total_is_given_both_ways(last):
    assert "Without it: 2 rows; Cost 30" in report(f"Item,Kind,Cost\na,x,10\nb,y,20\n{last}\n")


def test_hours_and_minutes_are_added():
    said = report("Task,Hours,Fee\nA,1:30,100\nB,2h45,200\nC,0:20,50\nTotal,4:35,300\n")
    assert ("Hours: sum 4:35 " in said, "Fee: sum 350," in said) == (True, True)


def test_numbering_and_codes_are_not_added_and_groups_are_ranked_by_the_money():
    said = report(
        "Facture;Client;Montant;No. of days;Code postal\n1001;A;10 €;9;75011\n"
        "1002;A;20 €;12;75011\n1003;B;90 €;1;33000\n1004;B;5 €;2;69003\n",
        "par client",
    )
    assert said.endswith(
        "- B: 2 rows; Montant 95 €; No. of days 3\n- A: 2 rows; Montant 30 €; No. of days 21"
    )


def test_the_rows_of_the_largest_and_smallest_values_are_named_as_written():
    said = report(SALES, "the biggest sale?", in_full=True)
    assert "Largest Montant: row 4 (02/02/2025 | Orvanne SARL | 0419 | 12 000,00 €)" in said
    assert "Smallest Montant: row 5 " in said


def test_asking_for_the_total_names_no_supplier():
    assert "Where" not in report("Supplier,Cost\nTotal Energies,30\nEDF,100\nSNCF,20\n")


def test_a_last_payment_that_repeats_the_only_other_one_is_counted():
    rows = "Pay,,1250.55\nRent,800,\nFood,60,\nTrain,40,\nPay,,1250.55\n"
    assert "Credit: sum 2501.10," in report("Item,Debit,Credit\n" + rows)


@pytest.mark.parametrize("message", ["how many are over $1,000?", "combien dépassent 1 000 € ?"])
def test_rows_are_counted_on_each_side_of_a_figure(message):
    said = report(SALES, message, in_full=True)
    assert "Where Montant > 1000: 2 rows; Montant 13250.50 €" in said
    assert "Where Montant < 1000: 2 rows; Montant 949.75 €" in said


ORDERS = [["Client", "Item", "Cost"], ["A", "tea", 90], [None, "cup", None], ["B", "pot", 15]]
ORDERS_HTML = """<table><tr><th>Client<th>Item<th>Cost
<tr><td rowspan=2>A<td>tea<td rowspan=2>90<tr><td>cup<tr><td>B<td>pot<td>15</table>"""
ORDERS_RTF = r"""{\rtf1
\trowd\cellx1000\cellx2000\cellx3000\intbl Client\cell Item\cell Cost\cell\row
\trowd\clvmgf\cellx1000\cellx2000\clvmgf\cellx3000\intbl A\cell tea\cell 90\cell\row
\trowd\clvmrg\cellx1000\cellx2000\clvmrg\cellx3000\intbl\cell cup\cell\cell\row
\trowd\cellx1000\cellx2000\cellx3000\intbl B\cell pot\cell 15\cell\row}"""


def word_cell(text):
    inner = f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>" if text else "<w:tcPr><w:vMerge/></w:tcPr>"
    return f"<w:tc>{inner}</w:tc>"


ORDERS_WORD = "".join(f"<w:tr>{''.join(map(word_cell, row))}</w:tr>" for row in ORDERS)
MERGED = {
    "t.xlsx": xlsx({"S": ORDERS}, ["A2:A3", "C2:C3"]),
    "t.docx": docx(f"<w:tbl>{ORDERS_WORD}</w:tbl>"),
    "t.html": ORDERS_HTML.encode(),
    "t.rtf": ORDERS_RTF.encode(),
}


@pytest.mark.parametrize("name", MERGED)
def test_a_merged_amount_is_added_once(name):
    tables = totals.tables_in(documents.read(MERGED[name], name).pieces)
    said = totals.report(tables, "by client", 5000, in_full=False)
    assert ("Cost: sum 105," in said, "- A: 2 rows; Cost 90" in said) == (True, True)
