"""The slow end of a guest's turn, in a process that nobody waits for. See `alone`."""

import sys

from cloison.home import Home
from cloison.ops.upkeep import catch_up
from cloison.storage import disk

LOCK = "cache/embedding-for-guests.lock"


def main(path: str, name: str) -> None:
    with Home.open(path, background=False) as home:
        catch_up(profile := home.profile(name))
        if (bank := profile.banks.writable) and bank.indexer:
            disk.make_folder((lock := profile.handles().folder.resolve(LOCK)).parent)
            # Or each turn would add a process, with its own embedder, until a large bank is done.
            with disk.locked_if_free(lock) as is_free:
                if is_free:
                    bank.indexer.finish(lambda _done, _total: None)


if __name__ == "__main__":
    main(*sys.argv[1:])
