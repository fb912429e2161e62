"""Describe any source: what kind of store it is, and which sessions it holds."""

import os
from collections.abc import Collection
from typing import NamedTuple

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.inspection.database_facts import Inspection
from opencode_introspect.apps.opencode.sources.database import DatabaseSource
from opencode_introspect.apps.opencode.sources.json_files import JsonSource
from opencode_introspect.apps.opencode.sources.layouts import json_ids
from opencode_introspect.apps.opencode.values import obj, objects, parsed
from opencode_introspect.model.records import Record
from opencode_introspect.model.session import Session
from opencode_introspect.model.sources import Source
from opencode_introspect.recovery.results import Counts, Store
from opencode_introspect.support.file_stamps import file_size

JSON = "JSON"
# Measuring takes a look at every file, which a large store that is no longer used is not worth.
_MOST_MESSAGES_MEASURED = 2000


class Holding(NamedTuple):
    store: Store
    sessions: dict[str, Session]
    #: For JSON files, each session's project folder. The importer took or skipped those whole.
    groups: dict[str, str]

    @property
    def is_database(self) -> bool:
        return self.store.generation not in (JSON, "export")


def database_store(database: Inspection, *, live: bool) -> Store:
    generation = f"{database.schema.generation or '?'}.x" if database.usable else database.state
    return Store(
        database.path, generation, database.size + database.wal_size, database.counts, live
    )


def holding(source: Source, *, live: bool) -> Holding:
    if isinstance(source, JsonSource):
        return _json_holding(source, live)
    if isinstance(source, DatabaseSource):
        database = Inspection(source.path)
        held = source.glance() if database.usable else ()
        sessions = {session.id: session for session in held if session.state != "gone"}
        return Holding(database_store(database, live=live), sessions, {})
    sessions = {session.id: session for session in source.glance()}
    readings = filter(None, (source.read(session_id, {}) for session_id in sessions))
    records = [record for reading in readings for record in reading.records]
    messages = sum(record.kind in (kinds.MESSAGE, kinds.SESSION_MESSAGE) for record in records)
    counts = Counts(len(sessions), messages, sum(map(_parts_in, records)))
    return Holding(Store(source.path, "export", file_size(source.path), counts, live), sessions, {})


def total(holdings: Collection[Holding]) -> Counts:
    """The counts of several stores. Where two hold one session, only the sessions are known."""
    ids = {session_id for held in holdings for session_id in held.sessions}
    figures = zip(Counts(), *(held.store.counts for held in holdings), strict=True)
    summed = Counts(*(None if None in column else sum(column) for column in figures))
    return summed if summed.sessions in (None, len(ids)) else Counts(len(ids), None, None)


def _parts_in(record: Record) -> int:
    if record.kind == kinds.SESSION_MESSAGE:
        return len(objects(obj(parsed(record.body)).get("content")))
    return 1 if record.kind == kinds.PART else 0


def _json_holding(source: JsonSource, live: bool) -> Holding:
    places = source.layout.sessions()
    sessions = {}
    part_folders: list[str] = []
    for session in source.glance():
        own = places[session.id]
        message_ids = json_ids(own.messages)
        # Deleting a session leaves its folder of messages behind, empty.
        if message_ids or not session.stand_in:
            sessions[session.id] = session
            part_folders += (f"{own.parts}/{id_}" for id_ in message_ids)
    parts = size = None
    if live or len(part_folders) <= _MOST_MESSAGES_MEASURED:
        parts = sum(len(json_ids(folder)) for folder in part_folders)
        size = _folder_size(source.path)
    store = Store(source.path, JSON, size, Counts(len(sessions), len(part_folders), parts), live)
    return Holding(store, sessions, {id_: os.path.dirname(places[id_].info) for id_ in sessions})


def _folder_size(root: str) -> int:
    paths = (os.path.join(folder, name) for folder, _, names in os.walk(root) for name in names)
    return sum(map(file_size, paths))
