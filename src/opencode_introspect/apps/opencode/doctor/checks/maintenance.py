"""Checks for a write-ahead log that is too large."""

from collections.abc import Iterator

from opencode_introspect.apps.opencode.doctor.losses import Losses
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.recovery.results import Problem
from opencode_introspect.support.words import file_size

_LARGE_WAL = 256_000_000


def wal_large(state: StoreState, _: Losses) -> Iterator[Problem]:
    """Report a write-ahead log that SQLite has been unable to merge into the database."""
    if state.database.wal_size > _LARGE_WAL:
        message = (
            f"The write-ahead log has grown to {file_size(state.database.wal_size)}. A running "
            "process stops SQLite from merging it into the database. Close every OpenCode, then "
            "start one. Never delete the -wal file, because it holds saved sessions."
        )
        yield Problem("wal-large", "warning", message)


CHECKS = (wal_large,)
