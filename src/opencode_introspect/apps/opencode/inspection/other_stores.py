"""Describe a store for `doctor`: its kind, its size and its sessions."""

import os
from collections.abc import Collection, Mapping
from typing import NamedTuple

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.inspection.database_facts import DatabaseFacts
from opencode_introspect.apps.opencode.sources.database import DatabaseSource
from opencode_introspect.apps.opencode.sources.json_files import JsonSource
from opencode_introspect.apps.opencode.sources.json_layouts import SessionPaths, json_ids
from opencode_introspect.model.records import Record
from opencode_introspect.model.session import Session
from opencode_introspect.model.sources import Source
from opencode_introspect.recovery.results import Counts, Store
from opencode_introspect.support.file_stamps import file_size, folder_size
from opencode_introspect.support.json_values import obj, objects, parsed

JSON = "JSON"
# Measuring visits every file. That is too slow for a large store that is no longer in use.
_MAX_MESSAGES_MEASURED = 2000


class OtherStore(NamedTuple):
    """A store other than OpenCode's current database, with its sessions."""

    store: Store
    sessions: dict[str, Session]
    #: For JSON files, the folder in the store that holds each session's file.
    storage_folders: dict[str, str]
    #: For JSON files, where each session's files are.
    paths: Mapping[str, SessionPaths] = {}

    @property
    def is_database(self) -> bool:
        return self.store.generation not in (JSON, "export")


def database_store(database: DatabaseFacts, *, live: bool) -> Store:
    """Summarise a database for `doctor`'s list of stores."""
    generation = f"{database.schema.generation or '?'}.x" if database.is_usable else database.state
    size = database.size + database.wal_size
    return Store(
        path=database.path, generation=generation, size=size, counts=database.counts, live=live
    )


def inspect_store(source: Source, *, live: bool) -> OtherStore:
    """List and count the sessions of a database, a folder of JSON files or an export."""
    if isinstance(source, JsonSource):
        return _inspect_json_files(source, live)
    if isinstance(source, DatabaseSource):
        return _inspect_database(source, live)
    return _inspect_export(source, live)


def _inspect_database(source: DatabaseSource, live: bool) -> OtherStore:
    database = DatabaseFacts(source.path)
    listed = source.list_sessions() if database.is_usable else ()
    sessions = {session.id: session for session in listed if session.state != "gone"}
    return OtherStore(database_store(database, live=live), sessions, storage_folders={})


def _inspect_export(source: Source, live: bool) -> OtherStore:
    sessions = {session.id: session for session in source.list_sessions()}
    readings = filter(None, (source.read(session_id, {}) for session_id in sessions))
    records = [record for reading in readings for record in reading.records]
    messages = sum(record.kind in (kinds.MESSAGE, kinds.SESSION_MESSAGE) for record in records)
    counts = Counts(len(sessions), messages, sum(map(_count_parts, records)))
    size = file_size(source.path)
    store = Store(path=source.path, generation="export", size=size, counts=counts, live=live)
    return OtherStore(store, sessions, storage_folders={})


def total_counts(stores: Collection[OtherStore]) -> Counts:
    """Add up the counts of several stores. If two share a session, only sessions are counted."""
    ids = {session_id for other in stores for session_id in other.sessions}
    columns = zip(Counts(), *(other.store.counts for other in stores), strict=True)
    total = Counts(*(None if None in column else sum(column) for column in columns))
    if total.sessions in (None, len(ids)):
        return total
    return Counts(sessions=len(ids), messages=None, parts=None)


def _count_parts(record: Record) -> int:
    if record.kind == kinds.SESSION_MESSAGE:
        return len(objects(obj(parsed(record.body)).get("content")))
    return 1 if record.kind == kinds.PART else 0


def _inspect_json_files(source: JsonSource, live: bool) -> OtherStore:
    paths_by_session = source.layout.sessions()
    sessions = {}
    part_folders: list[str] = []
    for session in source.list_sessions():
        paths = paths_by_session[session.id]
        message_ids = json_ids(paths.messages)
        # Deleting a session leaves its folder of messages behind, empty.
        if message_ids or not session.stand_in:
            sessions[session.id] = session
            part_folders += (f"{paths.parts}/{message_id}" for message_id in message_ids)
    parts = size = None
    if live or len(part_folders) <= _MAX_MESSAGES_MEASURED:
        parts = sum(len(json_ids(folder)) for folder in part_folders)
        size = folder_size(source.path)
    counts = Counts(sessions=len(sessions), messages=len(part_folders), parts=parts)
    store = Store(path=source.path, generation=JSON, size=size, counts=counts, live=live)
    storage_folders = {
        session_id: os.path.dirname(paths_by_session[session_id].info) for session_id in sessions
    }
    return OtherStore(store, sessions, storage_folders, paths_by_session)
