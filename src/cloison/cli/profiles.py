from collections import Counter

import click

from cloison.admin.settings import warning_of_wiring_changes
from cloison.cli.common import Invocation, confirm, invoked, say, table, warn, yes_option
from cloison.errors import CloisonError, InputError, NotFoundError, choices
from cloison.handles import Handles
from cloison.home import Home
from cloison.home.config import MountConfig, ProfileConfig
from cloison.home.layout import Layout
from cloison.memory.identity import IDENTITY_FILE
from cloison.storage.disk import signature

_HEADERS = ("Profile", "Retains into", "Recalls from", "Mounts")


@click.command()
@click.option("--storage", metavar="URL", help="Keep its databases in PostgreSQL.")
@invoked
def init(run: Invocation, storage: str | None) -> None:
    """Create your home, with five profiles and no sample data. It asks nothing."""
    layout = Layout.at(run.home_path)
    existed = signature(layout.settings) is not None
    if not existed:
        Home.create(layout.root, storage=storage).close()
    elif storage and getattr(run.home.configs.home().storage, "url", None) != storage:
        raise InputError(
            f"There is already a home in {layout.root}, and it is kept elsewhere. To move it, run "
            "`cloison export FILE`, then `cloison --home NEW import FILE --storage URL`."
        )

    def render() -> None:
        verb = "There is already" if existed else "Created"
        say(f"{verb} a home in {layout.root} (time zone {run.home.configs.home().zone.key}).\n")
        _show_wiring(_readable(run))
        if not existed:
            say(f'\nTry:\n  {run.program} -p work retain "We agreed to deliver on 30 June"')
            say(f'  {run.program} -p work context "When is the delivery?"')

    run.show({"home": layout.root, "created": not existed, "profiles": run.home.profiles()}, render)


@click.group()
def profile() -> None:
    """List, create, show, wire, clone and remove profiles."""


@profile.command("list")
@invoked
def list_profiles(run: Invocation) -> None:
    """List the profiles, and what each reads and writes."""
    found, nothing = _readable(run), "No profiles yet: `profile create`."
    data = [_wiring(name, config) for name, config in found.items()]
    run.show(data, (lambda: _show_wiring(found)) if run.home.profiles() else nothing)


@profile.command()
@click.argument("name")
@click.option("--mission", help="What its bank is for.")
@invoked
def create(run: Invocation, name: str, mission: str | None) -> None:
    """Create a profile with a fresh bank. No other profile is wired to it."""
    run.home.create_profile(name, mission=mission)
    _show_new(run, name, "Edit its SOUL.md to say who the agent is there.")


@profile.command()
@click.argument("source")
@click.argument("name")
@click.option(
    "--with-memory", is_flag=True, help="Copy its identity, memory, skills and notes too."
)
@invoked
def clone(run: Invocation, source: str, name: str, with_memory: bool) -> None:
    """Create NAME with the settings and mission of SOURCE. It gets no episodes, mounts or .env."""
    run.home.clone_profile(source, name, with_memory=with_memory)
    knowledge = "identity, memory, skills, wiki and journal"
    rest = f"and its {knowledge}" if with_memory else f"but not its {knowledge} (--with-memory)"
    _show_new(run, name, f"It has the settings of {source}, {rest}.")


@profile.command()
@click.argument("name", required=False)
@invoked
def show(run: Invocation, name: str | None) -> None:
    """Show a profile's wiring, and how full each of its levels is."""
    name = run.chosen_profile() if name is None else name
    opened, config = run.home.profile(name), run.home.configs.profile(name)
    facts = {"folder": str(run.home.configs.layout.profile(name)), **_fullness(opened.handles())}
    rows = {**facts, **dict(zip(map(str.lower, _HEADERS[1:]), _row(name, config)[1:], strict=True))}
    missions = run.home.configs.missions(name, config)
    if config.retain:
        rows["mission"] = missions[config.retain].holds or "none stated"
        rows["never"] = "; ".join(missions[config.retain].never) or "nothing is refused"
    text = "\n".join(f"  {key:14}{value}" for key, value in rows.items())
    data = {**_wiring(name, config), **facts, "missions": {b: m.holds for b, m in missions.items()}}
    run.show(data, f"{name}{' (local only)' if config.local_only else ''}\n{text}")


@profile.command()
@click.argument("name")
@click.option("--recall", metavar="BANK", multiple=True, help="Read this bank too.")
@click.option("--no-recall", metavar="BANK", multiple=True, help="Stop reading this bank.")
@click.option("--retain", metavar="BANK", help='Write to this bank, or to none with "".')
@click.option("--local-only/--no-local-only", default=None, help="Keep it from remote models.")
@invoked
def wire(
    run: Invocation,
    name: str,
    recall: tuple[str, ...],
    no_recall: tuple[str, ...],
    **settings: str | bool | None,
) -> None:
    """Change which banks a profile reads and writes."""
    current = run.home.configs.profile(name).recall
    edits: dict[str, object] = {key: value for key, value in settings.items() if value is not None}
    if unread := next((bank for bank in no_recall if bank not in current), None):
        raise NotFoundError(f"{name!r} does not read {unread!r}. {choices(unread, current)}")
    if recall or no_recall:
        edits["recall"] = [b for b in dict.fromkeys([*current, *recall]) if b not in no_recall]
    with warning_of_wiring_changes(run.home):
        run.home.configure(name, edits)
    config = run.home.configs.profile(name)
    run.show(_wiring(name, config), lambda: table(_HEADERS, [_row(name, config)]))


@profile.command()
@click.argument("name")
@yes_option
@invoked
def remove(run: Invocation, name: str, yes: bool) -> None:
    """Erase a profile, and its bank unless another profile also retains into it."""
    erased = run.home.erased_with(name)
    read = {bank: ", ".join(readers) for bank, readers in erased.items() if readers}
    losses = "".join(f"Its bank {bank} goes too, and is read by {read[bank]}. " for bank in read)
    confirm(f"{losses}Erase the profile {name!r} and all that it holds, for good?", yes=yes)
    kept = run.home.remove_profile(name)
    said = [
        f"Erased the profile {name}.",
        *(
            f"Its bank {bank} went with it, and is no longer wired to {read[bank]}."
            for bank in read
        ),
        *(f"The bank {bank} is kept, as another profile may need it." for bank in kept),
    ]
    run.show({"removed": name, "banks_kept": kept, "banks_erased": erased}, " ".join(said))


def _readable(run: Invocation) -> dict[str, ProfileConfig]:
    found = {}
    for name in run.home.profiles():
        try:
            found[name] = run.home.configs.profile(name)
        except CloisonError as error:
            warn(f"{name} is not listed. {error}")
    return found


def _show_wiring(configs: dict[str, ProfileConfig]) -> None:
    table(_HEADERS, [_row(name, config) for name, config in configs.items()])


def _show_new(run: Invocation, name: str, advice: str) -> None:
    config, folder = run.home.configs.profile(name), run.home.configs.layout.profile(name)
    text = f"Created {name} in {folder}, with the fresh bank {config.retain}.\n{advice}"
    run.show(_wiring(name, config), text)


def _row(name: str, config: ProfileConfig) -> tuple[str, ...]:
    mounts = ", ".join([*map(_mount, config.mounts), *(f"{s.name} (store)" for s in config.stores)])
    return name, config.retain or "nothing", ", ".join(config.recall) or "nothing", mounts or "none"


def _mount(mount: MountConfig) -> str:
    return mount.name + (" (writable)" if mount.writable else "")


def _wiring(name: str, config: ProfileConfig) -> dict[str, object]:
    keys = ("retain", "recall", "mounts", "stores", "local_only")
    return {"name": name, **{key: getattr(config, key) for key in keys}}


def _fullness(handles: Handles) -> dict[str, str]:
    """Say how full each level is."""
    files = {IDENTITY_FILE: (handles.identity.read(), handles.identity.budget)}
    files |= {file.name: (file.text(), file.budget) for file in handles.memory.files}
    skills = Counter(skill.status for skill in handles.skills.all())
    return {
        **{name: f"{len(t):,} of {most:,} characters" for name, (t, most) in files.items()},
        "skills": ", ".join(f"{count} {status}" for status, count in skills.items()),
        "notes": f"{len(handles.wiki.catalog().notes):,}",
        "episodes": ", ".join(f"{b.size():,} in {b.name}" for b in handles.banks.readable),
    }
