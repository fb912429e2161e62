"""Mark a session that reached this machine's app from another machine.

A restored copy is equal to its original. Only the order in which they were archived tells them
apart, and only this archive sees that order. The mark is a record, so mirrors and backups carry it.
"""

from opencode_introspect.archive.store import Archive, now
from opencode_introspect.model.records import BROUGHT_IN, HEAD, Record
from opencode_introspect.model.sources import SessionReading


def with_mark(
    archive: Archive, session_id: str, source: str, reading: SessionReading
) -> SessionReading:
    """Add the mark to a source's reading, if only other machines have had the session so far."""
    machines = {origin.machine for origin in archive.origins(session_id).values()} - {""}
    if not machines or archive.source(source).machine in (*machines, ""):
        return reading
    # No source has this record. As a superseded one, it never counts as having vanished.
    mark = Record(HEAD, BROUGHT_IN, key="", columns={}, body=b"", source=source, superseded=now())
    return reading._replace(records=[*reading.records, mark])
