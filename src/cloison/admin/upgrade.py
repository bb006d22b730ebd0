"""The offer to make a profile's past conversations recallable, with who would then read them."""

from dataclasses import dataclass

from cloison.home import Home
from cloison.ops import upgrade


@dataclass(frozen=True)
class UpgradeOffer:
    exchanges: int
    """Stored by the first release, and not recorded in a bank."""
    bank: str | None
    readers: list[str]
    """The profiles that recall from that bank."""
    offered: bool
    declined: bool
    notice: str
    """What the owner is to know before they decide, or why there is nothing to decide."""


def offer_for(home: Home, name: str) -> UpgradeOffer:
    handles, bank = home.profile(name).handles(), home.configs.profile(name).retain
    exchanges, refusal = upgrade.past_exchanges(handles), upgrade.why_refused(handles)
    # A profile whose settings are broken may read it too, so one that names the bank is an error.
    configs = home.configs.readable(bank) if bank and exchanges else {}
    readers = [profile for profile, config in configs.items() if bank in config.recall]
    notice = refusal or (
        f"{exchanges:,} past exchange(s) can be made recallable, in bank {bank!r}, which is read "
        f"by {', '.join(readers) or 'no profile'}. Facts that were purged from the bank would "
        "return. Exchanges that were forgotten or off the record are skipped whole."
    )
    if not exchanges:
        notice = "No past conversation is left to make recallable."
    offered = bool(exchanges) and not refusal
    return UpgradeOffer(
        exchanges, bank, readers, offered, offered and upgrade.is_declined(handles), notice
    )
