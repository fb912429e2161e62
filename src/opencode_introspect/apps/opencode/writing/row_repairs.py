"""Mend, in place, the rows that stop OpenCode from opening or continuing a session."""

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.projects import Folders
from opencode_introspect.apps.opencode.reading.entries import MergedMessage, Piece
from opencode_introspect.apps.opencode.validation import records
from opencode_introspect.apps.opencode.values import Json
from opencode_introspect.apps.opencode.writing import projects, session_row, sessions
from opencode_introspect.apps.opencode.writing.bodies import Bodies
from opencode_introspect.apps.opencode.writing.database import WritableDatabase
from opencode_introspect.apps.opencode.writing.restorable import Restorable

#: The event that logs a whole copy of each kind of 1.x row, and the copy's field in it.
_EVENTS = {
    kinds.MESSAGE: ("message.updated.1", "info"),
    kinds.PART: ("message.part.updated.1", "part"),
}


class Mends:
    def __init__(
        self, target: WritableDatabase, content: Restorable, folders: Folders, open_ended: bool
    ) -> None:
        self.target, self.content, self.folders = target, content, folders
        self.open_ended, self.bodies = open_ended, Bodies(content, open_ended=open_ended)
        #: By table and the values of the key.
        self._pieces: dict[tuple[str, ...], tuple[Piece, MergedMessage]] = {}
        for entry in content.merged.entries:
            for piece in filter(None, (entry.v1, entry.v2, *entry.parts)):
                self._pieces[piece.record.kind, piece.record.key] = piece, entry
            for piece in entry.items:
                self._pieces[piece.record.kind, entry.id, piece.record.key] = piece, entry

    def mend(self, refused: list[tuple[str, Json]]) -> None:
        for table, key in refused:
            self._row(table, key)

    def _row(self, table: str, key: Json) -> None:
        if table == kinds.SEQUENCE:
            self.target.raise_counter(self.content.id)
        elif table == kinds.PROJECT:
            self._project(key)
        elif table in kinds.SESSIONS:
            self._session(table, key)
        else:
            self._body(table, key)

    def _session(self, table: str, key: Json) -> None:
        if row := self.target.cells.get(table, key, self.target.schema.columns[table]):
            sound = session_row.session_row(row, table, self.bodies, open_ended=self.open_ended)
            self.target.update(table, key, sound)
            if sound["directory"] != row["directory"]:
                where = sessions.place(self.folders, sound["directory"], row["project_id"])
                sessions.refile(self.target, self.content.id, *where)

    def _project(self, key: Json) -> None:
        archived = session_row.project_row(self.content).get("worktree")
        fallbacks = (archived, self.content.merged.row.get("directory"))
        projects.mend(self.target, key["id"], fallbacks)

    def _body(self, table: str, key: Json) -> None:
        name = (table, *map(str, key.values()))
        if name not in self._pieces or not self._is_still_refused(table, key):
            return
        piece, entry = self._pieces[name]
        if body := self._sound_body(piece, entry):
            self.target.update(table, key, {"data": body.decode(errors="replace")})
            return
        for item in entry.items if table == kinds.SESSION_MESSAGE else ():
            self.target.delete(
                kinds.SESSION_PART,
                {"message_id": entry.id, "ordinal": item.record.columns["ordinal"]},
            )
        self.target.delete(table, key)

    def _is_still_refused(self, table: str, key: Json) -> bool:
        """A running OpenCode may have written the row anew since it was judged."""
        row = self.target.cells.get(
            table, key, ["data", *["type"] * (table == kinds.SESSION_MESSAGE)]
        )
        if row is None or type(row["data"]) is not str:
            return row is not None
        data = records.body_fields(row["data"].encode(errors="surrogateescape"), row.get("type"))
        return not records.check_for(table, self.open_ended)(data)

    def _sound_body(self, piece: Piece, entry: MergedMessage) -> bytes | None:
        logged = []
        if piece.record.kind in _EVENTS and "event" in self.target.schema.columns:
            event, field = _EVENTS[piece.record.kind]
            logged = self.target.rows.execute(
                f"""SELECT CAST(data -> '{field}' AS BLOB) FROM event
                WHERE aggregate_id = ? AND type = ? AND iif(json_valid(data), data ->> ?, '') = ?
                ORDER BY seq DESC LIMIT 1""",
                (self.content.id, event, f"$.{field}.id", piece.record.key),
            )
        return self.bodies.of(piece, entry, [body for (body,) in logged])
