"""Describe any source: what kind of store it is, and which sessions it holds."""

import os
from typing import NamedTuple

from opencode_introspect.model.recovery import Counts, Store
from opencode_introspect.model.session import Session
from opencode_introspect.model.sources import Source
from opencode_introspect.opencode.health.inspection import Inspection
from opencode_introspect.opencode.sources.database import DatabaseSource
from opencode_introspect.opencode.sources.json_files import JsonSource
from opencode_introspect.opencode.sources.layouts import json_ids
from opencode_introspect.opencode.sources.stamps import file_size

JSON = "JSON"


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
    store = Store(source.path, "export", file_size(source.path), Counts(len(sessions)), live)
    return Holding(store, sessions, {})


def _json_holding(source: JsonSource, live: bool) -> Holding:
    places = source.layout.sessions()
    sessions, messages, parts = {}, 0, 0
    for session in source.glance():
        own = places[session.id]
        message_ids = json_ids(own.messages)
        # Deleting a session leaves its folder of messages behind, empty.
        if message_ids or not session.stand_in:
            sessions[session.id] = session
            messages += len(message_ids)
            if live:  # It takes a look into each message's folder.
                parts += sum(len(json_ids(f"{own.parts}/{id_}")) for id_ in message_ids)
    store = Store(source.path, JSON, 0, Counts(len(sessions), messages, parts), live)
    return Holding(store, sessions, {id_: os.path.dirname(places[id_].info) for id_ in sessions})
