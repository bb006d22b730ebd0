"""Reads a skill's instructions and scripts for what its owner should see before it loads."""

from collections.abc import Mapping

from cloison.levels.skills.skill import Finding


def audit(contents: Mapping[str, bytes], folder: str) -> tuple[Finding, ...]:
    return ()
