"""Whether a route can work. No server is asked."""

from cloison.errors import CloisonError, ConfigError, WallError
from cloison.handles import Handles
from cloison.home import Home
from cloison.home.routes import Broken, Imap, Route
from cloison.profile import Profile
from cloison.records.routes import mail_failure


def destination(home: Home, route: Route) -> Profile:
    if isinstance(route, Broken):
        raise ConfigError(route.mistake)
    profile = home.profile(route.profile)
    if isinstance(route, Imap):
        try:
            return home.profile_for_client(route.profile, local=route.local)
        except WallError as error:
            raise WallError(
                f"{route.profile!r} is local_only, or wired to a profile that is, and a draft "
                "would put its knowledge on the mail server. If that server is your own "
                "machine, say so with `local = true` in the route."
            ) from error
    if route.secret_env and not profile.handles().secret(route.secret_env):
        raise ConfigError(
            f"{route.secret_env} is not set, so signed requests are refused. Put the secret "
            "in the profile's .env."
        )
    return profile


def password(handles: Handles, route: Imap) -> str:
    if found := handles.secret(route.password_env):
        return found
    raise ConfigError(f"{route.password_env} is not set. Put the password in the profile's .env.")


def raise_last_failure(handles: Handles, route: Imap) -> None:
    if failure := mail_failure(handles.databases, route.channel, handles.clock):
        raise CloisonError(failure)


def check(home: Home, route: Route) -> None:
    """Raises what stops it now, or else what stopped it last time."""
    handles = destination(home, route).handles()
    handles.agent.require_model()
    if isinstance(route, Imap):
        password(handles, route)
        raise_last_failure(handles, route)
