import os
import socket
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def offline(request, monkeypatch):
    """Only tests on public data may look up a host other than this one."""
    if "shared_data" in request.fixturenames:
        return
    look_up = socket.getaddrinfo

    def on_this_machine(host, *arguments, **options):
        assert host in (None, "localhost", "127.0.0.1", "::1"), f"a test reached for {host}"
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", on_this_machine)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets named by ARCHSPEC_TEST_DATA."""
    folder = os.environ.get("ARCHSPEC_TEST_DATA")
    if not folder:
        pytest.skip("ARCHSPEC_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture
def cli(capsys):
    """Run a command in this process; returns its exit code, standard output and standard error."""
    from archspec.cli.main import main

    def run(*arguments):
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        return code, *capsys.readouterr()

    return run
