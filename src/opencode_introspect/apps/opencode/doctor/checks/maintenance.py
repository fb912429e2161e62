"""The store is too large, or the archive does not fill by itself."""

from collections.abc import Iterator

from opencode_introspect.apps.opencode.doctor.losses import Losses
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.install import status
from opencode_introspect.recovery.results import Level, Problem
from opencode_introspect.support.words import file_size

_EVENTS_WORTH_MENTIONING = 100_000_000
_EVENTS_WORTH_A_WARNING = 1_000_000_000
_LARGE_WAL = 256_000_000


def event_bloat(scene: StoreState, _: Losses) -> Iterator[Problem]:
    whole = scene.database.size + scene.database.wal_size
    events = min(scene.database.event_bytes, whole)
    if events > min(whole / 2, _EVENTS_WORTH_MENTIONING):
        level: Level = "warning" if events > _EVENTS_WORTH_A_WARNING else "info"
        message = (
            f"OpenCode's log of events takes about {file_size(events)} of the database's "
            f"{file_size(whole)}. Do not delete it by hand: it is the second copy that "
            "`ocin salvage` uses."
        )
        yield Problem("event-bloat", level, message)


def wal_large(scene: StoreState, _: Losses) -> Iterator[Problem]:
    if scene.database.wal_size > _LARGE_WAL:
        message = (
            f"The write-ahead log has grown to {file_size(scene.database.wal_size)}, as some "
            "process holds checkpoints back. Close every OpenCode, then start one. Never delete "
            "the -wal file: it holds committed sessions."
        )
        yield Problem("wal-large", "warning", message)


def archiving(scene: StoreState, _: Losses) -> Iterator[Problem]:
    if scene.workspace.given:
        return
    if not status.automatic_archiving():
        message = "Automatic archiving is off, so the archive has only what ocin was run to see."
        yield Problem("archiving-off", "info", message, (), "ocin install")
    elif cause := status.why_stopped(scene.workspace):
        message = f"Automatic archiving has stopped. {cause}"
        yield Problem("archiving-stopped", "warning", message, (), "ocin install")


CHECKS = (event_bloat, wal_large, archiving)
