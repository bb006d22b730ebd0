"""Something in each database of a home, and the commands that read it. All of it is invented."""

import shlex

from tests.support.homes import folder, write
from tests.support.knowledge import notes
from tests.support.operations import remember
from tests.support.talk import talk

MESSAGE = "Restore the backup of parcel zk7. See [[Rates]]."

# For each database, from the home, a command that shows what it holds.
RECORDS = {
    "banks/work/bank.sqlite": "recall zk7",
    "profiles/work/state/changes.sqlite": "history",
    "profiles/work/state/conversations.sqlite": "conversations search Caddy",
    "profiles/work/state/jobs.sqlite": "jobs list",
    "state/access.sqlite": "token list",
    "state/migration.sqlite": "inbox",
}
CACHES = {
    "profiles/work/cache/wiki.sqlite": "wiki search 580",
    "profiles/work/cache/skills.sqlite": f"context '{MESSAGE}'",
    "profiles/work/cache/store-default.sqlite": "kb search zk3",
    "profiles/work/cache/store-memory.sqlite": "kb search Quotes --store memory",
}
READS = [
    *RECORDS.values(),
    *CACHES.values(),
    *("bank list", "memory show", "wiki read Rates", "wiki links Rates", "wiki check"),
    *("kb list", "skills list", "review", "conversations", "profile list", "profile show"),
    "journal 2026-06-09",  # Today's would be another page after midnight.
]


def furnish(cli, home, outside):
    work = home.profile("work")
    work.retain([f"Parcel zk{n} left the depot. " * 4 for n in range(30)])
    remember(work, "Quotes are valid for 30 days.", "Billing")
    work.handles().wiki.create("Rates", "580 a day")
    work.knowledge.add(notes(outside / "documents", 20))
    skill = "---\nname: restore\ndescription: Restore a backup.\n---\nStop the service first.\n"
    write(folder(home) / "skills/restore/SKILL.md", skill)
    talk(work, "We decided to keep Caddy.")
    run(cli, "jobs add brief 'Sum up the day' --every 1d")
    run(cli, "token create")
    cli("migrate", write(outside / "old/MEMORY.md", "- Zebras hum.\n"), "--apply")
    run(cli, "kb search Quotes --store memory")
    work.index()


def run(cli, command):
    return cli.run("-p", "work", *shlex.split(command), "--json")


def shown(cli, command):
    result = run(cli, command)
    assert result.stdout, f"{command}: {result.stderr}"
    return result.stdout
