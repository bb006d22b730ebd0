"""The environment of the tests and of the processes that they start.

It is set here because this file is imported before any conftest.py, and so before numpy.
"""

import gc
import os
import shutil
import sys
import tempfile

MEMORY_DISK = "/dev/shm"


def _can_hold_homes(folder):
    """A container's is often tiny, or may not hold programs."""
    return (
        os.access(folder, os.W_OK)
        and shutil.disk_usage(folder).free > 2 << 30
        and not os.statvfs(folder).f_flag & os.ST_NOEXEC
    )


os.environ["OPENBLAS_NUM_THREADS"] = "1"

# Without bytecode, each process that a test starts would compile the package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# Every write to a home is synced, which costs nothing in memory. Set TMPDIR to use a real disk.
if sys.platform == "linux" and "TMPDIR" not in os.environ and _can_hold_homes(MEMORY_DISK):
    tempfile.tempdir = os.environ["TMPDIR"] = MEMORY_DISK

# The model libraries define so many objects that frequent collections are a large part of a run.
gc.set_threshold(50_000, 20, 20)
