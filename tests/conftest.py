import os
import sys
from types import SimpleNamespace

import pytest
import structlog
from hypothesis import settings

from selfcheck import Checker
from selfcheck.cli.main import main
from tests.provider import KEY
from tests.provider_agents import AgentProvider

settings.register_profile("quick", max_examples=150, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path_factory, pytestconfig):
    """No test can reach a hosted model, or the user's own cache."""
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "OPENAI_", "SELFCHECK_", "RAY_")):
            monkeypatch.delenv(name)
    cache = tmp_path_factory.mktemp("cache")
    # Graphs are slow to build, and their names change with the code that builds them.
    (cache / "graphs").symlink_to(pytestconfig.cache.mkdir("graphs"))
    monkeypatch.setenv("SELFCHECK_CACHE_DIR", str(cache))
    yield
    structlog.reset_defaults()


@pytest.fixture
def provider(monkeypatch):
    with AgentProvider() as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        yield server


@pytest.fixture
def checker():
    return Checker()


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Runs the command line in this process, so that the models load once."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("COLUMNS", "160")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["selfcheck", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stopped.value.code, out=out, err=err)

    return run
