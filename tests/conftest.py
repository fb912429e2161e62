import pytest

from opencode_introspect import History
from opencode_introspect.cli.masking import AGENT_VARIABLES
from support.home import RECORDED, RECORDED_CLAUDE, Home
from support.real import VERSIONS, OpenCode
from support.writer import Writer


@pytest.fixture(autouse=True)
def home(tmp_path, tmp_path_factory, monkeypatch):
    """An empty scratch home. The library, called in a test, sees it as the user's."""
    scratch = Home(tmp_path / "home")
    # Compiling the rules that find secrets takes seconds, so all homes share the result.
    scratch.env["KF_RULE_CACHE_DIR"] = str(tmp_path_factory.getbasetemp() / "secret-rules")
    for name in ("OCIN_HOME", "OPENCODE_DB", "OPENCODE_SESSION_ID", "NO_COLOR", "COLUMNS"):
        monkeypatch.delenv(name, raising=False)
    for name in (*AGENT_VARIABLES, "CLAUDE_CONFIG_DIR"):  # An agent may be running the tests.
        monkeypatch.delenv(name, raising=False)
    for kind in ("DATA", "CACHE", "CONFIG", "STATE"):
        monkeypatch.delenv(f"XDG_{kind}_HOME", raising=False)
    for name in ("HOME", "USERPROFILE", "KF_RULE_CACHE_DIR"):
        monkeypatch.setenv(name, scratch.env[name])
    return scratch


@pytest.fixture(params=RECORDED)
def recorded(request, home):
    """Each home that real OpenCode wrote."""
    return home.unpack(request.param)


@pytest.fixture(params=RECORDED_CLAUDE)
def recorded_claude(request, home):
    """Each home that real Claude Code wrote."""
    return home.unpack(request.param)


@pytest.fixture(params=(*RECORDED, *RECORDED_CLAUDE))
def any_recorded(request, home):
    """Each home that a real app wrote."""
    return home.unpack(request.param)


@pytest.fixture
def writer(home):
    """Adds sessions to the home's database, which stays open as under a running OpenCode."""
    with home.with_empty_database().connect() as db:
        db.execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF").fetchall()
        yield Writer(db)


@pytest.fixture(params=VERSIONS)
def opencode(request):
    """The real binary of each generation."""
    return OpenCode(request.param)


@pytest.fixture
def history():
    with History.open() as opened:
        yield opened
