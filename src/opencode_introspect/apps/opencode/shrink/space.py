"""Measure what fills OpenCode's database and its data folder. No long value is read."""

import os
from collections import Counter
from collections.abc import Collection

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.inspection.database_facts import (
    DatabaseFacts,
    read_transaction,
)
from opencode_introspect.apps.opencode.shrink import event_diffs
from opencode_introspect.apps.opencode.shrink.leftovers import SNAPSHOTS
from opencode_introspect.apps.opencode.sources.rows import Rows
from opencode_introspect.shrink.results import SessionSize, SpaceUse
from opencode_introspect.support.file_stamps import folder_size
from opencode_introspect.support.reporter import Reporter

# About how much a row's ids and times take.
_ROW_OVERHEAD_BYTES = 100
_SESSIONS_SHOWN = 5
_SPILL_FOLDERS = ("tool-output", "shell")


class DatabaseSpace:
    """The bytes of a database, by what they hold. The counters are by session."""

    def __init__(self, database: DatabaseFacts, reporter: Reporter) -> None:
        self._database = database
        #: The size of the file and its WAL together.
        self.size = database.size + database.wal_size
        with read_transaction(database.path) as rows:
            sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            #: The size that the file has once the WAL is merged into it.
            self.merged_size: int = rows.execute(sql)[0][0]
            reporter.progress("Measuring", 0, 3)
            self.history = _history_bytes(rows)
            reporter.progress("Measuring", 1, 3)
            self.prompt_diffs = event_diffs.bytes_in_prompts(rows)
            self.events: Counter[str] = Counter()
            if event_diffs.has_event_log(rows):
                self.events = _bytes_by(
                    rows, event_diffs.EVENT, "aggregate_id", "octet_length(data)"
                )
            reporter.progress("Measuring", 2, 3)
            self.event_diffs = event_diffs.bytes_in_events(rows)

    def uses(self, removed: Collection[str]) -> list[SpaceUse]:
        """List the uses, and how much of each is freed if the sessions in `removed` go too."""

        def use(kind: str, label: str, sizes: Counter[str]) -> SpaceUse:
            return SpaceUse(kind, label, sizes.total(), sum(sizes[each] for each in removed))

        copies, free = self.event_diffs.total(), self._database.free_bytes
        rest = self.merged_size - free - self.history.total() - self.events.total()
        wal = max(self.size - self.merged_size, 0)
        return [
            use("history", "Messages and tool output", self.history - self.prompt_diffs),
            use("diffs", "The file diffs of each turn", self.prompt_diffs),
            SpaceUse("event-diffs", "Copies of those diffs in the event log", copies, copies),
            use("events", "The rest of the event log", self.events - self.event_diffs),
            SpaceUse("indexes", "Indexes and other tables", max(rest, 0)),
            SpaceUse("free-pages", "Free pages in the database", free, free),
            SpaceUse("wal", "The write-ahead log", wal, wal),
        ]

    def largest(self, removed: Collection[str]) -> tuple[SessionSize, ...]:
        """List the largest sessions, each with its events."""
        return tuple(
            SessionSize(
                id=session_id,
                title=self._database.describe(session_id).title,
                size=size,
                reclaimable=size if session_id in removed else self.event_diffs[session_id],
            )
            for session_id, size in (self.history + self.events).most_common(_SESSIONS_SHOWN)
        )


def _history_bytes(rows: Rows) -> Counter[str]:
    sizes: Counter[str] = Counter()
    for table in rows.children:
        length = table.body_length
        if table.name == kinds.BLOB_REF and kinds.BLOB in rows.columns:
            # Sessions can share a blob, so each reference counts for its share.
            length = f"""(SELECT octet_length(data) FROM blob WHERE hash = {table.name}.hash)
                / (SELECT count(*) FROM {table.name} other WHERE other.hash = {table.name}.hash)"""
        sizes += _bytes_by(rows, table.name, "session_id", length)
    return sizes


def _bytes_by(rows: Rows, table: str, session_column: str, length: str) -> Counter[str]:
    sql = (
        f"SELECT {session_column}, total({length} + {_ROW_OVERHEAD_BYTES}) FROM {table} GROUP BY 1"
    )
    return Counter({str(session_id): int(size) for session_id, size in rows.execute(sql)})


def folder_uses(data_folder: str, *, leftover_bytes: int, skip: Collection[str]) -> list[SpaceUse]:
    """List the uses of the data folder. `skip` has the real paths of files counted elsewhere."""
    sizes: Counter[str] = Counter()
    if os.path.isdir(data_folder):
        for name in os.listdir(data_folder):
            path = os.path.realpath(os.path.join(data_folder, name))
            if os.path.isdir(path):
                sizes[name] = folder_size(path)
            elif os.path.isfile(path) and path not in skip:
                sizes[name] = os.path.getsize(path)
    snapshots = sizes.pop(SNAPSHOTS, 0) - leftover_bytes
    spills = sum(sizes.pop(name, 0) for name in _SPILL_FOLDERS)
    return [
        SpaceUse("snapshots", "Snapshots, which OpenCode's undo needs", snapshots),
        SpaceUse(
            "snapshot-leftovers", "Git's leftovers in the snapshots", leftover_bytes, leftover_bytes
        ),
        SpaceUse("spill-files", "Spill files, which OpenCode deletes after 7 days", spills),
        SpaceUse("other-files", "Logs, JSON files and other databases", sizes.total()),
    ]
