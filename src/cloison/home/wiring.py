"""A profile's handles, kept in step with its wiring."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass

from cloison.errors import InputError
from cloison.files.disk import Signature, signature
from cloison.handles import Handles
from cloison.home.assembly import Assembly, Commons
from cloison.home.birth import Birth
from cloison.home.config import HomeConfig, ProfileConfig
from cloison.home.locality import leak
from cloison.levels.banks.mission import Mission


@dataclass(frozen=True)
class _Plan:
    home: HomeConfig
    profile: ProfileConfig
    missions: Mapping[str, Mission]
    env: Signature | None


class Wiring:
    """Keeps the handles of one profile, and no other, in step with the settings files."""

    def __init__(self, name: str, commons: Commons) -> None:
        self._name = name
        self._commons = commons
        self._birth = Birth(commons.configs.layout.profile(name))
        self._built: tuple[_Plan, Handles] | None = None
        self._closed = False
        self._lock = threading.Lock()

    def is_current(self) -> bool:
        """False once its profile is gone, even if another has taken the name."""
        return self._birth.still_holds()

    def handles(self) -> Handles:
        with self._lock:
            if self._closed:
                raise self._refusal()
            if not self.is_current():
                self._commons.configs.layout.require_profile(self._name)
                raise self._refusal()
            plan = self._plan(self._commons.configs.profile(self._name))
            if self._built is None or self._built[0] != plan:
                self._release()
                self._built = (plan, self._build(plan))
            return self._built[1]

    def rehearse(self, profile: ProfileConfig) -> None:
        """Raise what opening the profile would raise if these were its settings."""
        self._build(self._plan(profile)).levels.close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._release()

    def _refusal(self) -> InputError:
        return InputError(
            f"This handle on {self._name!r} is closed: its home was closed, or the profile "
            "removed. Open it again with Home.open(...).profile(...)."
        )

    def _release(self) -> None:
        if self._built:
            self._built[1].levels.close()
            self._built = None

    def _plan(self, profile: ProfileConfig) -> _Plan:
        configs, name = self._commons.configs, self._name
        home = configs.home()
        is_remote = not profile.local_only and self._commons.models.is_remote(home.embedder)
        if is_remote and (mistake := leak(configs, name, profile, "embedder")):
            raise mistake
        env = signature(configs.layout.profile(name) / ".env")
        return _Plan(home, profile, configs.missions(name, profile), env)

    def _build(self, plan: _Plan) -> Handles:
        return Assembly(self._name, plan.home, plan.profile, plan.missions, self._commons).handles()
