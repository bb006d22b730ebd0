"""In PostgreSQL, the server itself holds each profile to its wiring."""

import shutil

import psycopg
import pytest
from psycopg import errors, sql

import cloison
from cloison.admin.audit import audit
from cloison.storage.postgres.roles import Roles
from tests.support.homes import CANARY, folder, write
from tests.support.operations import remember

pytestmark = pytest.mark.engines("postgres")


@pytest.fixture
def raw(home, postgres):
    """Runs SQL with a profile's own login. `{}` is the schema named after it."""

    def run(profile, statement, schema=""):
        roles = home.storage.roles()
        login, name = (
            roles.login(profile),
            sql.Identifier(f"{roles.names.home}/{schema}".rstrip("/")),
        )
        with psycopg.connect(postgres.url, user=login.role, password=login.password) as connection:
            cursor = connection.execute(sql.SQL(statement).format(name))
            return cursor.fetchall() if cursor.description else cursor.rowcount

    return run


def refused(raw, *arguments):
    with pytest.raises(errors.InsufficientPrivilege):
        raw(*arguments)


def test_a_role_can_select_from_no_table_but_its_own_and_its_bank_s(home, postgres, raw, theirs):
    home.profile("work").retain("Orvanne signed")
    home.access.tokens()
    prefix = home.storage.roles().names.home
    tables = postgres.as_superuser(
        f"SELECT schemaname, tablename FROM pg_tables WHERE starts_with(schemaname, '{prefix}')"
    )
    named = [(schema.removeprefix(prefix).lstrip("/"), table) for schema, table in tables]
    foreign = [pair for pair in named if not pair[0].startswith(("bank/work", "profile/work/"))]

    assert raw("work", "SELECT text FROM {}.episodes", "bank/work") == [("Orvanne signed",)]
    expected = {"", "bank/homelab", "profile/homelab/conversations", "profile/homelab/.store-lab"}
    assert expected <= {schema for schema, _ in foreign}
    for schema, table in foreign:
        refused(raw, "work", f"SELECT * FROM {{}}.{table}", schema)


def test_a_role_cannot_write_what_it_only_reads_nor_raise_its_rights(home, work, raw):
    work.retain(CANARY)
    assert home.profile("common").recall(CANARY)
    role = home.storage.roles().login("work").role

    assert raw("common", "SELECT text FROM {}.episodes", "bank/work") == [(CANARY,)]
    for statement in (
        "DELETE FROM {}.episodes",
        "TRUNCATE {}.episodes",
        "DROP SCHEMA {} CASCADE",
        "CREATE TABLE {}.mine ()",
        "SET ROLE keeper",
        f"SET ROLE {role}",
        f"ALTER ROLE {role} PASSWORD 'mine'",
        "SELECT rolpassword FROM pg_authid",
    ):
        refused(raw, "common", statement, "bank/work")


@pytest.mark.parametrize("by_hand", [False, True])
def test_unwiring_takes_the_grant_back(home, work, raw, by_hand):
    work.retain(CANARY)
    (common := home.profile("common")).recall(CANARY)

    if by_hand:
        write(folder(home, "common") / "profile.toml", 'recall = ["homelab"]\n')
        assert common.recall(CANARY) == []
    else:
        home.configure("common", {"recall": ["homelab"]})

    refused(raw, "common", "SELECT text FROM {}.episodes", "bank/work")


def test_unwiring_while_the_grants_are_being_made_is_not_missed(home, work, raw, monkeypatch):
    common, grant = home.profile("common"), Roles.grant

    def overtaken(*arguments):
        monkeypatch.setattr(Roles, "grant", grant)
        write(folder(home, "common") / "profile.toml", 'recall = ["homelab"]\n')
        common.handles()
        grant(*arguments)

    monkeypatch.setattr(Roles, "grant", overtaken)
    home.storage.enforce("common")

    assert common.recall(CANARY) == []
    refused(raw, "common", "SELECT text FROM {}.episodes", "bank/work")


def test_a_mount_grants_one_store_to_read(home, work, raw, theirs):
    home.configure("work", {"stores.lab": {"profile": "homelab", "store": "lab"}})

    assert raw("work", "SELECT count(*) FROM {}.passages", "profile/homelab/.store-lab") == [(1,)]
    refused(raw, "work", "DELETE FROM {}.passages", "profile/homelab/.store-lab")
    refused(raw, "work", "TABLE {}.schema_state", "profile/homelab/conversations")


def test_long_names_that_differ_only_at_their_end_stay_apart(home):
    first, second = (home.create_profile("a" * 62 + end) for end in "12")
    first.retain(CANARY)
    remember(first, CANARY, "Facts")

    assert [hit.text for hit in first.recall(CANARY)] == [CANARY]
    assert (second.recall(CANARY), second.handles().changes.history()) == ([], [])


def test_a_namesake_neither_gets_nor_erases_what_a_folder_deleted_by_hand_left(home, postgres):
    acme = home.create_profile("acme")
    acme.retain(CANARY)
    remember(acme, CANARY, "Facts")
    for gone in ("profiles/acme", "banks/acme"):
        shutil.rmtree(home.path / gone)

    with pytest.warns(cloison.CloisonWarning, match="still held an earlier"):
        again = home.create_profile("acme")

    assert (again.recall(CANARY), again.handles().changes.history()) == ([], [])
    left = f"{home.storage.roles().names.home}/left/%/acme"
    [(kept,)] = postgres.as_superuser(
        f"SELECT nspname FROM pg_namespace WHERE nspname LIKE '{left}'"
    )
    assert postgres.as_superuser(f'SELECT text FROM "{kept}".episodes') == [(CANARY,)]


def test_the_audit_names_a_grant_that_the_wiring_did_not_make(tmp_path, postgres, storage):
    options = {"profiles": ["work", "homelab"], "embedder": "none", "storage": storage}
    with cloison.Home.create(tmp_path / "home", **options) as home:
        assert home.storage.excess_grants("work") == []
        bank = f'"{home.storage.roles().names.bank("homelab")}"'
        postgres.as_superuser(
            f"GRANT USAGE ON SCHEMA {bank} TO PUBLIC; GRANT SELECT ON {bank}.episodes TO PUBLIC"
        )
        [fault] = audit(home).faults

    assert (fault.kind, fault.profile) == ("grant", "work")
    assert "/bank/homelab" in fault.message
