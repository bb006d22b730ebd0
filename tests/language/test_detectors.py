"""Addresses and numbers here are invented, or come from the ranges reserved for documentation."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloison.language.detectors import DETECTORS

FOUND = {
    "ip_address": "192.0.2.14 | 198.51.100.0/24 | 9.9.9.9 | 2001:db8::1 | 2001:db8:0:1::/64",
    "mac_address": "00:00:5e:00:53:af | 00-00-5E-00-53-AF | 0000.5e00.53af",
    "host_port": """hv-02:8006 | localhost:3000 | nas:5000 | git.example.org:2222 | 192.0.2.14:8443
        | port 8006 | Port: 22 | 51820/udp | nas.lan | grafana.lab.internal | box.home.arpa""",
    "money": """580 € | 580€ | $40 | 612 EUR | 1 250 euros | 1\u202f250,50\u00a0€ | 40k€ | £1,200.50
        | EUR 612 | 2 millions d'euros | $2.5M | 40 dollars""",
    "email": "noa@example.org | prénom.nom+devis@mail.example.co.uk",
    "phone": """06 39 98 12 34 | 06.39.98.12.34 | 0639981234 | +33 6 39 98 12 34 | +33639981234
        | +33 (0)6 39 98 12 34 | (202) 555-0143 | 202-555-0143 | 020 7946 0958""",
    "iban": "FR76 3000 6000 0112 3456 7890 189 | GB82WEST12345698765432",
    "postal_address": """12 rue des Lilas | 3 bis, avenue Jean Moulin, 44000 Nantes
        | 8 impasse du moulin | 221B Larch Street | 40 West 12th Ave""",
}
EXAMPLES = [(name, one.strip()) for name, all_ in FOUND.items() for one in all_.split("|")]

HARMLESS = [
    "",
    "la facturation tourne sur hv-02",
    "at 12:30, or 12:30:45, on 2026-03-04T09:30:00+01:00",
    "a 16:9 screen, a 1:1000 map, a 3:2 win",
    "John 3:16 and Psalm 119:105",
    "Python 3.11.7, version 10.0.19.41, 1.2.3.4, 999.1.1.1 and 1.22.3.4.5",
    "postgres:16, node:22-alpine, main.py:120, ISO9001:2015, total:8500",
    "14/04/2026, 14.04.2026, 01-02-2026 10:30, 26-03-04-10-30-00",
    "std::cafe and items[1::2]",
    "awk '{print $1}' and echo $2",
    "the port of Nantes, a passport 2024, support 24/7, le rapport 2025",
    ".env.local, settings.local.json and ~/.local/bin",
    "git@example.org:noa/repo.git, logo@2x.png, wg-quick@wg0.service, @noa",
    "commande 20260304123, 1 250 000 habitants, ISBN 978-2-0000-0000-1",
    "FR76 3000 6000 0112 3456 7890 188",
    "2 cours de Python, 3 places de cinéma, 1 Google Drive, in 1850 Mount St Helens",
    "Euro 2024, 45 jours, 32 GB, 40k lines",
]


@pytest.mark.parametrize(("name", "excerpt"), EXAMPLES)
@pytest.mark.parametrize("template", ["{}", "Noté hier ({}), à revoir.", "It is {}."])
def test_returns_the_excerpt(name, excerpt, template):
    assert DETECTORS[name](template.format(excerpt)) == excerpt


@pytest.mark.parametrize("text", HARMLESS)
def test_look_alikes_are_left_alone(text):
    assert {name: found for name, detect in DETECTORS.items() if (found := detect(text))} == {}


def test_an_iban_ends_before_the_word_that_follows():
    assert DETECTORS["iban"]("BE68 5390 0754 7034 BIC XYZ") == "BE68 5390 0754 7034"


@given(st.ip_addresses(network="198.51.100.0/24") | st.ip_addresses(network="2001:db8::/32"))
def test_any_address_is_found(address):
    assert DETECTORS["ip_address"](f"ping {address}, then wait") == str(address)


@given(
    st.datetimes(), st.sampled_from(["%H:%M", "%Y-%m-%dT%H:%M:%S", "%d/%m/%Y %H:%M", "%d.%m.%Y"])
)
def test_a_date_or_a_time_is_nothing(moment, style):
    assert not any(detect(f"le {moment:{style}}") for detect in DETECTORS.values())


@given(st.text("0123456789 .:-@€$+/aFR\u00a0٣", max_size=40))
def test_an_excerpt_is_part_of_the_text(text):
    assert all((detect(text) or "") in text for detect in DETECTORS.values())


@pytest.mark.parametrize("unit", ["1", "a", "1 ", "a.", "1:", "a@", "111,", "A-"])
def test_a_huge_line_is_read_to_its_end(unit):
    ending = " ; ".join(excerpt for _, excerpt in EXAMPLES)
    text = f"{unit * (40_000 // len(unit))} ; {ending}"
    assert all(detect(text) for detect in DETECTORS.values())
