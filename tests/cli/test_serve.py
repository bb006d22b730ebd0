import json
import os
import plistlib
import signal
import subprocess
import sys

import httpx2
import pytest

from cloison.admin.service import service_for
from tests.support.homes import write
from tests.support.waiting import PATIENCE


def test_it_prints_a_link_that_logs_in_and_stops_cleanly(home, cli):
    command = [sys.executable, "-m", "cloison", "--home", home.path, "serve", "--port=0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as server:
        try:
            printed = json.loads(server.stdout.readline())
            later = cli.json("serve", "--link")
            for link in (printed["link"], later["link"]):
                page = httpx2.get(link, follow_redirects=True, timeout=PATIENCE, trust_env=False)
                assert (page.status_code, page.url.path) == (200, "/welcome")
        finally:
            server.send_signal(signal.SIGINT)
            said = server.communicate(timeout=PATIENCE)[1].decode()
    assert printed["url"].startswith("http://127.0.0.1:")
    assert (server.returncode, "Traceback" in said, "key=" in said) == (0, False, False)


@pytest.fixture
def systemctl(tmp_path, monkeypatch):
    """A stand-in that records its calls, and fails once there is a file named `fail`."""
    script = f'#!/bin/sh\necho "$@" >> {tmp_path}/calls\n[ ! -e {tmp_path}/fail ] || exit 1\n'
    write(tmp_path / "bin/systemctl", script).chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    return tmp_path


def test_a_service_is_installed_and_removed(cli, systemctl):
    assert "exclude each other" in cli.refused("serve", "--link", "--install")
    proxy = "https://cloison.example.invalid"
    assert f"{proxy}/login?key=" in cli("serve", "--install", "--public-url", proxy)

    [unit] = (systemctl / "config/systemd/user").iterdir()
    assert f'"serve" "--quiet" "--host" "127.0.0.1" "--port" "8642" "--public-url" "{proxy}"' in (
        unit.read_text()
    )
    cli("serve", "--uninstall")
    assert (systemctl / "calls").read_text().splitlines() == [
        "--user daemon-reload",
        f"--user enable --now {unit.name}",
        f"--user disable --now {unit.name}",
    ]
    assert "has no service" in cli.refused("serve", "--uninstall")


def test_a_service_that_cannot_start_leaves_nothing_behind(cli, systemctl):
    write(systemctl / "fail", "")

    assert "your own login session" in cli.refused("serve", "--install")
    assert not list((systemctl / "config/systemd/user").iterdir())


def test_a_homes_path_stays_text_in_a_service_file(tmp_path):
    home = tmp_path / 'my "home" 100% $HOME\n<é>'

    assert '/my \\"home\\" 100%% $$HOME\\n<é>"' in service_for(home, [], "linux").content.decode()
    assert str(home) in plistlib.loads(service_for(home, [], "darwin").content)["ProgramArguments"]
