"""What tests can expect of one system and not of another."""

import os
import stat

import pytest

posix_only = pytest.mark.skipif(
    os.name != "posix", reason="needs links, signals, modes, TZ, sh or deleting an open file"
)


def has_mode(path, mode):
    """Tell whether a file has these permissions. Windows has none, so there it always does."""
    return os.name != "posix" or stat.S_IMODE(path.stat().st_mode) == mode
