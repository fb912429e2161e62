"""Decide which of a session's salvaged rows to add to the archive, and turn them into records."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading.gaps import START_OF
from opencode_introspect.apps.opencode.reading.version_choice import COMPLETE
from opencode_introspect.apps.opencode.salvage import events
from opencode_introspect.apps.opencode.salvage.already_archived import AlreadyArchived
from opencode_introspect.apps.opencode.salvage.column_orders import (
    CONVERSATION_TABLES,
    EVENT,
    KV,
    SESSION_TABLES,
)
from opencode_introspect.apps.opencode.salvage.row_shapes import SalvagedRow
from opencode_introspect.apps.opencode.salvage.row_versions import (
    PartialRow,
    RecordId,
    RowVersions,
    Version,
)
from opencode_introspect.apps.opencode.sources.tables import IMPORT_MARKER_KEY
from opencode_introspect.model.records import HEAD, SALVAGED, Record
from opencode_introspect.sqlite_pages.reachability import Liveness
from opencode_introspect.support.json_values import Json, obj

# A todo list is written in one step, but each of its rows reads the clock again.
_TODO_WRITE_MILLIS = 20


class SalvageContext(NamedTuple):
    """What is the same for every session in the file."""

    #: The newest version of each project, blob and import marker.
    shared_rows: dict[RecordId, Version]
    #: Reads a row again, by its address.
    read_row: Callable[[int], SalvagedRow | None]
    #: True if no page of the tables of messages and parts is lost.
    tables_are_intact: bool
    #: Unix milliseconds.
    now: int


class Additions:
    """The records that salvage adds to one session. It is false if there are none."""

    def __init__(
        self, versions: RowVersions, archived: AlreadyArchived, context: SalvageContext
    ) -> None:
        self._versions = versions
        self._archived = archived
        self._context = context
        self._newest = versions.newest()
        self._removed_keys = {key for _, kind, key in self._newest if kind == kinds.REMOVAL}

        # If the tables are intact and still had the session, then a row that they lacked at that
        # time was deleted on purpose. These are the session's rows that show this, by table.
        self._reachable_session_rows: dict[str, Version] = {}
        self._session_liveness = Liveness.UNREACHABLE
        if context.tables_are_intact:
            for table in SESSION_TABLES:
                if session_row := versions.reachable_session_row(table):
                    self._reachable_session_rows[table] = session_row
                    self._session_liveness = max(self._session_liveness, session_row.liveness)

        self._chosen = self._choose()

    def __bool__(self) -> bool:
        return bool(self._chosen)

    def records(self) -> Iterator[Record]:
        """Yield the records one group after another, so that a session need not fit in memory."""
        for record_id in sorted(self._chosen):
            version = self._chosen[record_id]
            row = version.row or self._context.read_row(version.address)
            if row and row.table == EVENT:
                row = events.replay(row)
            if row is None:
                continue
            columns = version.columns
            if record_id.kind in SESSION_TABLES:
                columns = self._without_outdated_revert(version)
            yield Record(
                group=record_id.group,
                kind=record_id.kind,
                key=record_id.key,
                columns=columns,
                body=events.body_of(row),
                source=SALVAGED,
                vanished=self._context.now if self._was_deleted(record_id, version) else 0,
            )

    def _choose(self) -> dict[RecordId, Version]:
        """Return the rows missing from the archive, the shared rows they need, and loss notes."""
        chosen = {
            record_id: version
            for record_id, version in self._current_versions()
            if self._archived.lacks(record_id, version)
        }
        essential_kinds = CONVERSATION_TABLES.union(SESSION_TABLES)
        if self._archived.is_empty and not any(kind in essential_kinds for _, kind, _ in chosen):
            return {}  # Todos and loss notes alone do not make a session.
        available_ids = chosen.keys() | self._archived.completeness.keys()
        for record_id, version in [
            *self._shared_rows(available_ids),
            *self._loss_notes(available_ids),
        ]:
            if record_id not in available_ids:
                chosen[record_id] = version
        return chosen

    def _current_versions(self) -> Iterator[tuple[RecordId, Version]]:
        """Yield the newest version of each row, unless even that is known to be outdated."""
        todo_times = [
            version.updated for (_, kind, _), version in self._newest.items() if kind == kinds.TODO
        ]
        last_todo_list = max(todo_times, default=0) - _TODO_WRITE_MILLIS
        for record_id, version in self._newest.items():
            liveness = version.liveness
            if record_id.kind == kinds.PART:
                outdated = liveness != Liveness.LIVE and self._is_placeholder(record_id, version)
            # OpenCode deletes old todos and queued prompts in normal use.
            elif record_id.kind == kinds.TODO:
                outdated = liveness < self._session_liveness or version.updated < last_todo_list
            elif record_id.kind in kinds.QUEUES:
                outdated = liveness < max(self._session_liveness, Liveness.RECENT)
            else:
                outdated = False
            if not outdated:
                yield record_id, version

    def _is_placeholder(self, record_id: RecordId, part: Version) -> bool:
        """Return whether a part is the empty first version of one that the model later filled."""
        if not (part.row and _is_blank(part.row.data)):
            return False
        message_id = record_id.group
        message = self._newest.get(RecordId(message_id, kinds.MESSAGE, message_id))
        if message is None:
            return True
        # If the reply failed or never finished, the part may really have stayed empty.
        data = message.row.data if message.row else {}
        is_unfinished = message.liveness != Liveness.UNREACHABLE and "finish" not in data
        return not (data.get("error") or is_unfinished)

    def _shared_rows(self, available_ids: set[RecordId]) -> Iterator[tuple[RecordId, Version]]:
        """Yield the project, blobs and import marker that the session refers to."""
        # From each row's id in this session to its id among the shared rows.
        references = {}
        for (group, kind, key), version in self._newest.items():
            if kind in SESSION_TABLES:
                project = RecordId(HEAD, kinds.PROJECT, str(version.columns["project_id"]))
                references[project] = project
            if kind == kinds.SESSION_V2 and RecordId(HEAD, kinds.SESSION, key) in available_ids:
                marker = RecordId(HEAD, kinds.IMPORT, IMPORT_MARKER_KEY)
                references[marker] = RecordId(HEAD, KV, IMPORT_MARKER_KEY)
            elif kind == kinds.BLOB_REF:
                references[RecordId(group, kinds.BLOB, key)] = RecordId(HEAD, kinds.BLOB, key)
        for record_id, shared_id in references.items():
            if shared_id in self._context.shared_rows:
                yield record_id, self._context.shared_rows[shared_id]

    def _loss_notes(self, available_ids: set[RecordId]) -> Iterator[tuple[RecordId, Version]]:
        """Yield a note for each row that is known to have existed, but has no useful version.

        The note holds the start of the row, if that was found. `show` marks a gap for each note.
        """
        # A part that was found, but is not present, was a placeholder.
        parts = {
            record_id: PartialRow(version.liveness)
            for record_id, version in self._newest.items()
            if record_id.kind == kinds.PART
        }
        for record_id, partial in (parts | self._versions.partial_rows).items():
            if partial.liveness < self._session_liveness:
                continue  # It was deleted on purpose.
            if record_id in available_ids and not self._improves_on_unfinished(record_id, partial):
                continue
            columns: Json = {"time_created": partial.created}
            if partial.start:
                columns |= {START_OF: record_id.kind, **obj(partial.columns)}
            note = Version(
                sort_key=(),
                liveness=partial.liveness,
                address=0,
                columns=columns,
                completeness=0,
                row=SalvagedRow(kinds.LOSS, columns, body=partial.start, data={}),
            )
            yield record_id._replace(kind=kinds.LOSS), note

    def _improves_on_unfinished(self, record_id: RecordId, partial: PartialRow) -> bool:
        """Return whether a row has only unfinished versions, and `partial` starts a later one."""
        if not partial.start:
            return False
        best_richness = self._archived.completeness.get(record_id, 0)
        if version := self._newest.get(record_id):
            if version.updated >= partial.updated:
                return False
            best_richness = max(best_richness, version.completeness)
        return best_richness < COMPLETE

    def _was_deleted(self, record_id: RecordId, version: Version) -> bool:
        """Return whether a message or part was deleted while its session stayed, as by an undo."""
        if record_id.kind not in CONVERSATION_TABLES:
            return False
        if record_id.group in self._removed_keys or record_id.key in self._removed_keys:
            return True
        session_row = self._reachable_session_rows.get(kinds.SESSION)
        if record_id.kind == kinds.SESSION_MESSAGE:
            session_row = self._reachable_session_rows.get(kinds.SESSION_V2, session_row)
        if session_row is None:
            return False
        liveness = self._versions.liveness.get(record_id, Liveness.UNREACHABLE)
        existed_by_then: bool = version.columns["time_created"] <= session_row.updated
        return existed_by_then and liveness < session_row.liveness

    def _without_outdated_revert(self, session: Version) -> Json:
        """Return a session's columns, with `revert` cleared if a later prompt exists.

        OpenCode clears that mark of an undo at the next prompt. It would hide all later turns.
        """
        if session.columns.get("revert"):
            for record_id, version in self._newest.items():
                is_message = (
                    record_id.kind == kinds.MESSAGE or version.columns.get("type") == "user"
                )
                if is_message and version.columns["time_created"] > session.updated:
                    return session.columns | {"revert": None}
        return session.columns


def _is_blank(part: Json) -> bool:
    """Return whether a text or tool call has been started, and has no content yet."""
    if part.get("text") == "":
        times = obj(part.get("time"))
        return "start" in times and "end" not in times
    state = obj(part.get("state"))
    return state.get("status") == "pending" and not (state.get("input") or state.get("raw"))
