"""A real IMAP server on loopback, with its own settings and mail in a folder of its own."""

import grp
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from email import message_from_bytes, policy
from email.utils import make_msgid
from itertools import count
from pathlib import Path

import pytest
from imapclient import IMAPClient

from cloison.storage.env import write_secret
from tests.support.ports import reserved_port
from tests.support.waiting import PATIENCE, until

PASSWORD = 'clé "à" molette'
DRAFTS = "Brouillons à relire"

_SETTINGS = """
base_dir = {root}/run
state_dir = {root}/run
log_path = {root}/log
protocols = imap
listen = 127.0.0.1
ssl_cert = <{root}/cert.pem
ssl_key = <{root}/key.pem
auth_failure_delay = 0
default_login_user = {login_user}
default_internal_user = {user}
default_internal_group = {group}
first_valid_uid = 1
mail_location = maildir:{root}/mail/%u
mail_fsync = never
passdb {{
  driver = passwd-file
  args = {root}/passwords
}}
userdb {{
  driver = static
  args = uid={uid} gid={gid} home={root}/mail/%u
}}
namespace inbox {{
  inbox = yes
  mailbox "{drafts}" {{
    special_use = \\Drafts
    auto = create
  }}
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""
_MOST_USERS = 50


class Dovecot:
    def __init__(self):
        self._users = count()

    def __enter__(self):
        program = shutil.which("dovecot", path=f"{os.environ['PATH']}:/usr/sbin")
        if not program:
            pytest.skip("Dovecot is not installed: apt-get install dovecot-imapd")
        self.root = Path(tempfile.mkdtemp(prefix="dovecot-"))  # Short, for its sockets' paths.
        self.certificate = self.root / "cert.pem"
        with ExitStack() as held:
            # Its helper processes outlive it by a moment, and may still write there.
            held.callback(shutil.rmtree, self.root, ignore_errors=True)
            self.port, self.tls_port = (held.enter_context(reserved_port()) for _ in range(2))
            command = [program, "-F", "-c", self._settings()]
            self._process = held.enter_context(subprocess.Popen(command))
            held.callback(self._process.terminate)
            until(self._listens)
            self._held = held.pop_all()
        return self

    def __exit__(self, *_):
        self._held.close()

    def account(self):
        return Account(self, f"me{next(self._users)}@example.org")

    def _listens(self):
        assert self._process.poll() is None, "Dovecot did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def _settings(self):
        is_root = os.geteuid() == 0  # Dovecot reads no mail as root.
        owner = pwd.getpwnam("dovecot") if is_root else pwd.getpwuid(os.geteuid())
        self.root.chmod(0o755)
        (self.root / "mail").mkdir()
        os.chown(self.root / "mail", owner.pw_uid, owner.pw_gid)
        users = (f"me{n}@example.org:{{PLAIN}}{PASSWORD}\n" for n in range(_MOST_USERS))
        (self.root / "passwords").write_text("".join(users), "utf-8")
        (self.root / "passwords").chmod(0o644)
        make_certificate = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
            "-subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
        )
        subprocess.run(make_certificate.split(), cwd=self.root, check=True, capture_output=True)
        settings = _SETTINGS.format(
            root=self.root, port=self.port, tls_port=self.tls_port, drafts=DRAFTS,
            user=owner.pw_name, uid=owner.pw_uid, gid=owner.pw_gid,
            group=grp.getgrgid(owner.pw_gid).gr_name,
            login_user="dovenull" if is_root else owner.pw_name,
        )  # fmt: skip
        (self.root / "dovecot.conf").write_text(settings, "utf-8")
        return self.root / "dovecot.conf"


class Account:
    """One user's mailbox, as their own mail program sees it."""

    def __init__(self, server, user):
        self.server, self.user = server, user

    def route(self, home, name="inbox", profile="work", **changes):
        route = {
            "kind": "imap", "profile": profile, "host": "127.0.0.1", "port": self.server.port,
            "security": "none", "user": self.user, "password_env": "MAIL_PASSWORD",
        }  # fmt: skip
        write_secret(home.profile(profile).handles().folder, "MAIL_PASSWORD", PASSWORD)
        home.configure_defaults({f"routes.{name}": route | changes})

    @contextmanager
    def session(self):
        with IMAPClient("127.0.0.1", self.server.port, ssl=False, timeout=PATIENCE) as imap:
            imap.plain_login(self.user, PASSWORD)
            yield imap

    def receive(self, *mails, folder="INBOX", flags=()):
        with self.session() as imap:
            for raw in mails:
                imap.append(folder, raw, flags)

    def held(self, folder="INBOX"):
        """Each mail, with its flags."""
        with self.session() as imap:
            imap.select_folder(folder, readonly=True)
            found = imap.fetch(imap.search("ALL"), ["FLAGS", "BODY.PEEK[]"]).values()
        return [(parsed(each[b"BODY[]"]), set(each[b"FLAGS"]) - {rb"\Recent"}) for each in found]

    def drafts(self):
        return [message for message, _ in self.held(DRAFTS)]


def mail(body="When can you deliver?", **headers):
    """An invented mail. `_` in a header's name stands for `-`, and None leaves it out."""
    usual = {
        "From": "Noa <noa@example.com>", "To": "me@example.org", "Subject": "Delivery",
        "Message_ID": make_msgid(domain="example.com"),
    }  # fmt: skip
    lines = (f"{k.replace('_', '-')}: {v}\r\n" for k, v in (usual | headers).items() if v)
    return f"{''.join(lines)}\r\n".encode() + (body.encode() if isinstance(body, str) else body)


def parsed(raw):
    return message_from_bytes(raw, policy=policy.default)
