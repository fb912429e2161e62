import pytest

from support.home import Home
from support.writer import Writer


@pytest.fixture
def laptop(tmp_path):
    """A second machine, whose sessions are older than any that `writer` makes."""
    other = Home(tmp_path / "laptop").with_empty_database()
    other.env["OCIN_MACHINE"] = "laptop"
    with other.connect() as db:
        other.writer = Writer(db, seed=1, now=1_700_000_000_000)
        yield other
