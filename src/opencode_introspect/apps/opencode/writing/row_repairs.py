"""Fix, in place, the rows that stop OpenCode from opening or continuing a session."""

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.doctor.stuck.rows import RowEdit
from opencode_introspect.apps.opencode.projects import Folders
from opencode_introspect.apps.opencode.reading.merged_message import ChosenRecord, MergedMessage
from opencode_introspect.apps.opencode.repair_mark import body_digest
from opencode_introspect.apps.opencode.validation import records
from opencode_introspect.apps.opencode.writing import projects, session_row, sessions
from opencode_introspect.apps.opencode.writing.bodies import Bodies
from opencode_introspect.apps.opencode.writing.bundles import UnfitSessionError
from opencode_introspect.apps.opencode.writing.database import WritableDatabase
from opencode_introspect.apps.opencode.writing.restorable import Restorable
from opencode_introspect.support.json_values import Json

#: For each 1.x table: the event that logs a full copy of a row, and the field that holds it.
_EVENTS = {
    kinds.MESSAGE: ("message.updated.1", "info"),
    kinds.PART: ("message.part.updated.1", "part"),
}


def apply_edits(target: WritableDatabase, edits: list[RowEdit]) -> None:
    """Write edits. Refuse if a row has changed since, as the archive may lack that version."""
    for edit in edits:
        if edit.expected_digest:
            stored = (target.row_access.get(edit.table, edit.key, ["data"]) or {}).get("data")
            if body_digest(str(stored).encode(errors="surrogateescape")) != edit.expected_digest:
                raise UnfitSessionError("OpenCode changed it meanwhile. Run the command again")
        target.update(edit.table, edit.key, edit.values)


class RowFixer:
    """Fixes the invalid rows of one session, with help from its archived records."""

    def __init__(
        self, target: WritableDatabase, content: Restorable, folders: Folders, allow_unknown: bool
    ) -> None:
        self.target = target
        self.content = content
        self.folders = folders
        self.allow_unknown = allow_unknown
        self.bodies = Bodies(content, allow_unknown=allow_unknown)
        #: Each record with its message, by its table and the values of its key.
        self._pieces: dict[tuple[str, ...], tuple[ChosenRecord, MergedMessage]] = {}
        for message in content.merged.messages:
            for chosen in filter(None, (message.v1, message.v2, *message.v1_parts)):
                self._pieces[chosen.record.kind, chosen.record.key] = chosen, message
            for chosen in message.v2_parts:
                self._pieces[chosen.record.kind, message.id, chosen.record.key] = chosen, message

    def fix_rows(self, invalid_rows: list[tuple[str, Json]]) -> None:
        """Fix rows, each given by its table and its key."""
        for table, key in invalid_rows:
            if table == kinds.SEQUENCE:
                self.target.raise_counter(self.content.id)
            elif table == kinds.PROJECT:
                self._fix_project(key)
            elif table in kinds.SESSIONS:
                self._fix_session(table, key)
            else:
                self._fix_message_or_part(table, key)

    def _fix_session(self, table: str, key: Json) -> None:
        if row := self.target.row_access.get(table, key, self.target.schema.columns[table]):
            fixed = session_row.valid_row(row, table, self.bodies, allow_unknown=self.allow_unknown)
            self.target.update(table, key, fixed)
            if fixed["directory"] != row["directory"]:
                directory, project = sessions.locate_folder(
                    self.folders, fixed["directory"], row["project_id"]
                )
                sessions.move_to_folder(self.target, self.content.id, directory, project)

    def _fix_project(self, key: Json) -> None:
        archived = session_row.project_row(self.content).get("worktree")
        fallbacks = (archived, self.content.merged.row.get("directory"))
        projects.fix_paths(self.target, key["id"], fallbacks)

    def _fix_message_or_part(self, table: str, key: Json) -> None:
        """Give a row a valid `data` column, or delete the row if that is impossible."""
        name = (table, *map(str, key.values()))
        if name not in self._pieces or not self._is_still_invalid(table, key):
            return
        chosen, message = self._pieces[name]
        if body := self._valid_body(chosen, message):
            self.target.update(table, key, {"data": body.decode(errors="replace")})
            return
        if table == kinds.SESSION_MESSAGE:
            for item in message.v2_parts:
                item_key = {"message_id": message.id, "ordinal": item.record.columns["ordinal"]}
                self.target.delete(kinds.SESSION_PART, item_key)
        self.target.delete(table, key)

    def _is_still_invalid(self, table: str, key: Json) -> bool:
        """Check a row again, because a running OpenCode may have rewritten it since the scan."""
        columns = ["data", "type"] if table == kinds.SESSION_MESSAGE else ["data"]
        row = self.target.row_access.get(table, key, columns)
        if row is None:
            return False
        if type(row["data"]) is not str:
            return True
        data = records.body_fields(row["data"].encode(errors="surrogateescape"), row.get("type"))
        return not records.check_for(table, self.allow_unknown)(data)

    def _valid_body(self, chosen: ChosenRecord, message: MergedMessage) -> bytes | None:
        """Return a valid `data` for a record. The last copy in 1.x's event log is tried too."""
        logged = []
        if chosen.record.kind in _EVENTS and "event" in self.target.schema.columns:
            event, field = _EVENTS[chosen.record.kind]
            logged = self.target.rows.execute(
                f"""SELECT CAST(data -> '{field}' AS BLOB) FROM event
                WHERE aggregate_id = ? AND type = ? AND iif(json_valid(data), data ->> ?, '') = ?
                ORDER BY seq DESC LIMIT 1""",
                (self.content.id, event, f"$.{field}.id", chosen.record.key),
            )
        return self.bodies.data_for(chosen, message, [body for (body,) in logged])
