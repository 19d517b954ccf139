import secrets

import pytest
from hypothesis import HealthCheck, Phase, settings
from server import Server
from typer.testing import CliRunner

from trisect.engine.cli.commands import app

# No shrinking: on the state machine it takes minutes.
settings.register_profile(
    "long",
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
    max_examples=1000,
    phases=[Phase.generate],
)
settings.register_profile("quick", settings.get_profile("long"), derandomize=True, max_examples=100)
settings.load_profile("quick")


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs the command in an empty folder and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, status=0, input=None):
        result = CliRunner().invoke(app, list(map(str, arguments)), input=input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture(scope="session")
def server():
    if not Server.programs():
        pytest.skip("PostgreSQL is not installed")
    with Server() as running:
        yield running


@pytest.fixture(params=["sqlite", "postgres"])
def new_location(request, tmp_path):
    """Gives places for new logs, of each kind in turn."""
    if request.param == "sqlite":
        return lambda: str(tmp_path / f"{secrets.token_hex(4)}.db")
    return request.getfixturevalue("server").new_url
