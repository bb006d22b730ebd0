import ipaddress
import os
import socket

import pytest
from hypothesis import settings

os.environ["HF_HUB_OFFLINE"] = "1"
for name in ("CLOISON_HOME", "CLOISON_PROFILE"):
    os.environ.pop(name, None)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """Tests reach only the servers that they start."""
    resolve = socket.getaddrinfo

    def guarded(host, *args, **kwargs):
        assert host == "localhost" or ipaddress.ip_address(host).is_loopback, host
        return resolve(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CLOISON_TESTS_NO_SKIP"):
        report.outcome = "failed"
    return report
