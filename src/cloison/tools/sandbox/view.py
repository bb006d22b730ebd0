"""What a command may see, whichever sandbox enforces it."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from cloison.errors import WallError
from cloison.files.disk import explaining, make_folder
from cloison.files.fence import real
from cloison.handles import Handles

PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"
# Patterns, from the root. Of /etc, only what programs need: the rest may hold credentials.
SYSTEM = (
    "usr", "bin", "sbin", "lib", "lib32", "lib64",
    "etc/alternatives", "etc/ld.so.*", "etc/ld-musl-*", "etc/localtime", "etc/os-release",
    "etc/passwd", "etc/group", "etc/nsswitch.conf", "etc/hosts", "etc/resolv.conf",
    "etc/services", "etc/protocols", "etc/mime.types", "etc/fonts", "etc/java*",
    "etc/ssl/certs", "etc/ssl/cert.pem", "etc/ssl/openssl.cnf", "etc/ca-certificates",
    "etc/pki/ca-trust", "etc/pki/tls/certs", "etc/crypto-policies",
)  # fmt: skip


@dataclass(frozen=True)
class View:
    workspace: Path
    tmp: Path
    links: Path
    """Holds a link to each skill, for where folders cannot be mounted."""
    skills: Mapping[str, Path] = field(default_factory=dict)
    hidden: tuple[Path, ...] = ()
    """Stays out of sight even if it lies in a system folder."""
    network: bool = False

    @property
    def system(self) -> list[Path]:
        return [path for pattern in SYSTEM for path in Path("/").glob(pattern) if path.exists()]

    @property
    def environment(self) -> dict[str, str]:
        places = {"HOME": self.tmp, "TMPDIR": self.tmp, "SKILLS": self.links}
        return {"PATH": PATH, "LANG": "C.UTF-8"} | {k: str(path) for k, path in places.items()}


@contextmanager
def empty_view() -> Iterator[View]:
    with ExitStack() as stack:
        with explaining("create", "a temporary folder"):
            scratch = real(Path(stack.enter_context(TemporaryDirectory(prefix="cloison-"))))
        tmp, links = scratch / "tmp", scratch / "skills"
        make_folder(tmp)
        make_folder(links)
        yield View(tmp, tmp, links)


@contextmanager
def view_of(handles: Handles) -> Iterator[View]:
    own, network = handles.folder, handles.agent.grants.network
    workspace, skills = own.resolve("workspace"), handles.levels.skills.folders()
    hidden = (own.root, *own.fence.barred)
    for name, folder in (("workspace/", workspace), *skills.items()):
        if any(path.is_relative_to(folder) for path in hidden):
            raise WallError(
                f"{name} is a link to a folder that holds the profile itself, so no command "
                "runs. Link it to a folder of its own."
            )
    make_folder(workspace)
    with empty_view() as view:
        for name, folder in skills.items():
            (view.links / name).symlink_to(folder)
        yield replace(view, workspace=workspace, skills=skills, hidden=hidden, network=network)
