"""The home's settings, every settings file as text, and their history."""

from cloison.admin.settings import warning_of_wiring_changes
from cloison.home.settings import HOME_FILE
from cloison.settings import ModelSettings
from cloison.storage.history import Snapshot
from cloison.web.api.model import with_key_name
from cloison.web.api.shapes import (
    PAGE_SIZE,
    ChangeRecord,
    Done,
    Draft,
    Given,
    Limit,
    Offset,
    Saved,
    Shown,
    Slice,
    home_router,
)
from cloison.web.callers import Owner
from cloison.web.masking import masked, masking_conflicts, unmasked

router = home_router("Settings")


class EmbedderSettings(Shown):
    name: str
    base_url: str
    local: bool


class HomeSettings(Shown):
    timezone: str
    model: ModelSettings | None
    embedder: EmbedderSettings
    files: list[str]
    """Every settings file of the home."""


class HomeChange(Given):
    timezone: str
    """An IANA name, such as Europe/Paris."""


@router.get("/settings")
def read_settings(home: Owner) -> HomeSettings:
    """The home's time zone, default model and embedder, and its settings files."""
    config = home.configs.home()
    return HomeSettings(
        timezone=config.zone.key,
        model=with_key_name(config.model),
        embedder=EmbedderSettings.model_validate(config.embedder),
        files=home.settings.files(),
    )


@router.patch("/settings")
def change_settings(home: Owner, change: HomeChange) -> Done:
    """Set the home's time zone."""
    home.settings.edit(HOME_FILE, {"timezone": change.timezone})
    return Done(receipt=f"The time zone is {change.timezone}.")


@router.get("/settings/text")
def read_settings_file(home: Owner, file: str) -> Snapshot:
    """It works for a profile that cannot be opened. A password in it is masked."""
    current = home.settings.read(file)
    return Snapshot(text=masked(current.text), version=current.version)


@router.put("/settings/text")
def save_settings_file(home: Owner, file: str, draft: Draft) -> Saved:
    """A masked password is kept, if its line is unchanged."""
    current = home.settings.read(file)
    # A stale draft is refused as a conflict, whatever became of its masked lines.
    text = unmasked(draft.text, current.text) if draft.version == current.version else draft.text
    with warning_of_wiring_changes(home), masking_conflicts():
        return Saved.of(home.settings.save(file, text, draft.version))


@router.get("/settings/history")
def list_settings_changes(
    home: Owner, file: str | None = None, offset: Offset = 0, limit: Limit = PAGE_SIZE
) -> Slice[ChangeRecord]:
    """Newest first."""
    changes = home.changes.history(file, offset + limit + 1)[offset:]
    return Slice[ChangeRecord].of(list(map(ChangeRecord.of, changes)), limit)


@router.post("/settings/history/{change}/undo")
def undo_settings_change(home: Owner, change: int) -> Saved:
    """Refused if the profile could then not be opened."""
    with warning_of_wiring_changes(home), masking_conflicts():
        return Saved.of_undo(home.settings.undo(change))
