import pytest

from support.bloat import add_diffs


@pytest.fixture
def bloated(home):
    """The home that 1.19.6 recorded, with 5 MB of repeated diffs in its event log."""
    add_diffs(home.unpack("1.19.6"))
    return home
