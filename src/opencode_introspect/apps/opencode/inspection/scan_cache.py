"""Keep the result of the record scan, so that the next one checks only what has changed."""

from contextlib import closing, suppress
from typing import Any, NamedTuple

from opencode_introspect import __version__
from opencode_introspect.apps.opencode.inspection import record_scan
from opencode_introspect.apps.opencode.inspection.database_facts import DatabaseFacts
from opencode_introspect.apps.opencode.inspection.record_scan import BlockScan, RecordScan
from opencode_introspect.apps.opencode.sources import wal
from opencode_introspect.apps.opencode.sources.database import DatabaseSource
from opencode_introspect.archive.store import now
from opencode_introspect.model.times import DAY_MILLIS
from opencode_introspect.support.json_notes import JsonNotes
from opencode_introspect.support.reporter import Reporter

_KEY = "scanned blocks"


class _Saved(NamedTuple):
    """A scan as the cache has it."""

    #: What else than the rows decided the result.
    rules: str = ""
    stamp: str = ""
    had_wal: bool = False
    #: Every row was checked at this stamp.
    is_complete: bool = False
    #: When every row was last checked, in Unix milliseconds.
    completed_at: int = 0
    blocks: Any = None


def current_scan(
    database: DatabaseFacts,
    cache: JsonNotes,
    reporter: Reporter,
    *,
    allow_unknown: bool,
    deep: bool,
) -> RecordScan:
    """Return what a scan of the database finds now. With `deep`, no row is taken on trust."""
    path, schema = database.path, database.schema
    source = DatabaseSource(path, path)
    rules, stamp = f"{__version__} {path} {allow_unknown} {schema.generation}", source.stamp()
    saved, earlier = _load(cache, rules)
    if saved.stamp == stamp and (saved.is_complete or not deep):
        return _combined(earlier)
    changed = _changed_in_wal(source, database, saved.stamp) if earlier and not deep else None
    if changed is not None:
        return record_scan.scan_again(path, schema, allow_unknown, _combined(earlier), changed)

    # Damage inside a long row changes no checksum. So all rows are checked once a day, and
    # whenever neither a written row nor a checkpoint explains why the file has changed.
    if deep or not 0 <= now() - saved.completed_at < DAY_MILLIS:
        earlier = {}
    blocks = record_scan.scan(path, schema, allow_unknown, reporter, earlier)
    if earlier and blocks == earlier and not saved.had_wal:
        earlier = {}
        blocks = record_scan.scan(path, schema, allow_unknown, reporter, earlier)

    new = _Saved(
        rules=rules,
        stamp=stamp,
        had_wal=bool(database.wal_size),
        is_complete=not earlier,
        completed_at=saved.completed_at if earlier else now(),
        blocks=blocks,
    )
    with suppress(OSError, TypeError):  # If it cannot be saved, the next scan is only slower.
        cache.put(_KEY, new)
    return _combined(blocks)


def _load(cache: JsonNotes, rules: str) -> tuple[_Saved, dict[str, BlockScan]]:
    """Return the saved scan and its blocks. They are empty if it was made by other rules."""
    entry = cache.entries.get(_KEY)
    if type(entry) is not list or entry[:1] != [rules]:
        return _Saved(), {}
    saved = _Saved(*entry)
    return saved, {
        name: BlockScan(checksum, RecordScan(*result))
        for name, (checksum, result) in saved.blocks.items()
    }


def _changed_in_wal(source: DatabaseSource, database: DatabaseFacts, since: str) -> set[str] | None:
    """Return the sessions that may have changed after a stamp, or None if any may have."""
    if not all(map(wal.can_find, (*database.sessions, *database.without_row))):
        return None
    with closing(source):
        return source.written_since(since)


def _combined(blocks: dict[str, BlockScan]) -> RecordScan:
    return record_scan.combined(block.result for block in blocks.values())
