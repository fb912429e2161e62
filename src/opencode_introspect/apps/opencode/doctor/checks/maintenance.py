"""Checks for a store that is too large."""

from collections.abc import Iterator

from opencode_introspect.apps.opencode.doctor.losses import Losses
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.recovery.results import Level, Problem
from opencode_introspect.support.words import file_size

_EVENTS_WORTH_MENTIONING = 100_000_000
_EVENTS_WORTH_A_WARNING = 1_000_000_000
_LARGE_WAL = 256_000_000


def event_bloat(state: StoreState, _: Losses) -> Iterator[Problem]:
    """Report an event log that is large, or that fills over half of the database."""
    total_bytes = state.database.size + state.database.wal_size
    event_bytes = min(state.database.event_bytes, total_bytes)
    if event_bytes > min(total_bytes / 2, _EVENTS_WORTH_MENTIONING):
        level: Level = "warning" if event_bytes > _EVENTS_WORTH_A_WARNING else "info"
        message = (
            f"OpenCode's event log takes about {file_size(event_bytes)} of the database's "
            f"{file_size(total_bytes)}. Do not delete it by hand. It holds a second copy of "
            "your messages, which `ocin salvage` uses after damage."
        )
        yield Problem("event-bloat", level, message)


def wal_large(state: StoreState, _: Losses) -> Iterator[Problem]:
    """Report a write-ahead log that SQLite has been unable to merge into the database."""
    if state.database.wal_size > _LARGE_WAL:
        message = (
            f"The write-ahead log has grown to {file_size(state.database.wal_size)}. A running "
            "process stops SQLite from merging it into the database. Close every OpenCode, then "
            "start one. Never delete the -wal file, because it holds saved sessions."
        )
        yield Problem("wal-large", "warning", message)


CHECKS = (event_bloat, wal_large)
