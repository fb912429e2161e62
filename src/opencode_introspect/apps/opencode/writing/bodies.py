"""The `data` of a message or part in a form that OpenCode accepts.

A record that is sound is written byte for byte. For one that is not, a sound copy comes first, then
mending from the session's other records.
"""

from collections.abc import Iterable
from functools import cached_property

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading import v0
from opencode_introspect.apps.opencode.reading.entries import MergedMessage, Piece
from opencode_introspect.apps.opencode.stored_paths import is_absolute
from opencode_introspect.apps.opencode.validation import records
from opencode_introspect.apps.opencode.validation.fixing import UNKNOWN, BeyondMendingError, mend
from opencode_introspect.apps.opencode.values import Json, number, obj, text
from opencode_introspect.apps.opencode.writing.restorable import Restorable, has_parts_of_a_reply
from opencode_introspect.support import jsonio

#: The fields that a file or an export has in its body, and a row in its columns.
_IN_COLUMNS = {
    kinds.MESSAGE: ("id", "sessionID"),
    kinds.PART: ("id", "sessionID", "messageID"),
    kinds.SESSION_MESSAGE: ("id", "type"),
    kinds.SESSION_PART: (),
}


def _encoded(table: str, data: Json) -> bytes:
    return jsonio.dumps({k: v for k, v in data.items() if k not in _IN_COLUMNS[table]})


class Bodies:
    def __init__(self, content: Restorable, *, open_ended: bool) -> None:
        self.content = content
        self._checks = {table: records.check_for(table, open_ended) for table in _IN_COLUMNS}
        #: How many records had to be changed, and how many left out.
        self.mended = self.dropped = 0

    def of(self, piece: Piece, entry: MergedMessage, spares: Iterable[bytes] = ()) -> bytes | None:
        """None if nothing can be made of it. `spares` are copies from outside the archive."""
        record, table = piece.record, piece.record.kind
        kind = entry.v2_type if table == kinds.SESSION_MESSAGE else None
        data = piece.data if kind is None else piece.data | {"type": kind}
        fits = self._checks[table]
        if fits(data):
            is_row = "session_id" in record.columns and record.body[:1] == b"{"
            return record.body if is_row else _encoded(table, data)
        others = [version.body for version in self.content.versions(record)]
        for body in (*others, *spares):
            if (other := records.body_fields(body, kind)) and fits(other):
                return _encoded(table, other)
        if table == kinds.MESSAGE and data.get("role") not in ("user", "assistant"):
            return self.stand_in(entry)
        if "parts" in data or (table == kinds.MESSAGE and "metadata" in data):
            data = v0.upgrade(data)[0]
        return self.made_to_fit(table, data, entry)

    def made_to_fit(self, table: str, data: Json, entry: MergedMessage) -> bytes | None:
        if self._checks[table](data):
            return _encoded(table, data)
        try:
            data = mend(records.SHAPES[table], data, self._hints(entry, data))
        except BeyondMendingError:
            self.dropped += 1
            return None
        self.mended += 1
        return _encoded(table, data)

    def stand_in(self, entry: MergedMessage) -> bytes | None:
        """A message for parts that have lost theirs. It says no more than that they belong."""
        parts = [part.data for part in entry.parts]
        data: Json = {"role": "user"}
        if has_parts_of_a_reply(entry):
            ends = [part for part in parts if part.get("type") == "step-finish"] or [{}]
            data = {"role": "assistant", "finish": ends[-1].get("reason", "stop")}
            data |= {name: ends[-1][name] for name in ("cost", "tokens") if name in ends[-1]}
            data["time"] = dict.fromkeys(("created", "completed"), self.time_of(entry))
        return self.made_to_fit(kinds.MESSAGE, data, entry)

    def time_of(self, entry: MergedMessage) -> int:
        return int(entry.created) or self._context[entry.id]["created"]

    def _hints(self, entry: MergedMessage, data: Json) -> Json:
        hints = self._context.get(entry.id, {})
        own = {"agent": text(data.get("mode")), "mode": text(data.get("agent"))}
        times = dict.fromkeys(("start", "end"), hints.get("created"))
        return hints | times | {name: value for name, value in own.items() if value}

    @cached_property
    def _context(self) -> dict[str, Json]:
        """For each message, what it and the messages before it say; or else the first that does."""
        row, every = self.content.merged.row, self.content.merged.entries
        said = [_said(entry) for entry in every]
        known: Json = dict.fromkeys(("providerID", "modelID", "id"), UNKNOWN)
        known |= {"agent": "build", "mode": "build", "reason": "stop"}
        known |= dict.fromkeys(("cwd", "root"), row.get("directory"))
        for facts in reversed(said):
            known |= facts
        known["created"] = int(number(row.get("time_created")))
        context, prompt = {}, None
        for entry, facts in zip(every, said, strict=True):
            known |= facts
            context[entry.id] = known | {"parentID": prompt or entry.id, "callID": entry.id}
            prompt = entry.id if entry.is_prompt or not (entry.v1 or entry.v2) else prompt
        return context

    def directory(self) -> str | None:
        """Where the messages say that the session ran."""
        said = (_said(entry).get("cwd") for entry in reversed(self.content.merged.entries))
        return next(filter(is_absolute, said), None)


def _said(entry: MergedMessage) -> Json:
    piece = entry.v1 or entry.v2
    data = piece.data if piece else {}
    data = obj(obj(data.get("metadata")).get("assistant")) | data
    model = obj(data.get("model")) or data
    name = model.get("modelID") or obj(data.get("model")).get("id")
    agent = data.get("agent") or data.get("mode")
    facts = {"providerID": model.get("providerID"), "modelID": name, "id": name}
    facts |= {"agent": agent, "mode": agent, **obj(data.get("path"))}
    found: Json = {key: value for key, value in facts.items() if text(value)}
    return found | ({"created": int(entry.created)} if entry.created else {})
