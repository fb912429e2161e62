"""Produce the `data` column of a message or part, in a form that OpenCode accepts.

A valid database row is written byte for byte, and any other valid record is encoded again. For an
invalid record, a valid version from another copy is used. If there is none, the record is fixed
with values from the session's other records.
"""

from collections.abc import Iterable
from functools import cached_property

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading import v0
from opencode_introspect.apps.opencode.reading.merged_message import ChosenRecord, MergedMessage
from opencode_introspect.apps.opencode.stored_paths import is_absolute
from opencode_introspect.apps.opencode.validation import records
from opencode_introspect.apps.opencode.validation.fixing import UNKNOWN, CannotFixError, fix_value
from opencode_introspect.apps.opencode.writing.restorable import Restorable, has_parts_of_a_reply
from opencode_introspect.support import jsonio
from opencode_introspect.support.json_values import Json, number, obj, text

#: The fields that a file or an export has in its body, and a row in its columns.
_IN_COLUMNS = {
    kinds.MESSAGE: ("id", "sessionID"),
    kinds.PART: ("id", "sessionID", "messageID"),
    kinds.SESSION_MESSAGE: ("id", "type"),
    kinds.SESSION_PART: (),
}
_NO_DIFFS: Json = {"summary": {"diffs": []}}


def _encoded(table: str, data: Json) -> bytes:
    """Encode a record for the `data` column, without the fields that have their own columns."""
    return jsonio.dumps(
        {name: value for name, value in data.items() if name not in _IN_COLUMNS[table]}
    )


class Bodies:
    """Produces the `data` columns of one session, and counts the records that needed changes."""

    def __init__(self, content: Restorable, *, allow_unknown: bool) -> None:
        self.content = content
        self._checks = {table: records.check_for(table, allow_unknown) for table in _IN_COLUMNS}
        #: How many records had to be changed, and how many left out.
        self.fixed = 0
        self.dropped = 0

    def data_for(
        self, chosen: ChosenRecord, message: MergedMessage, spares: Iterable[bytes] = ()
    ) -> bytes | None:
        """Return a record's `data`, or None if it cannot be fixed.

        `spares` are other versions of it from outside the archive, such as from the event log.
        """
        record, table = chosen.record, chosen.record.kind
        v2_type = message.v2_type if table == kinds.SESSION_MESSAGE else None
        data = chosen.data if v2_type is None else chosen.data | {"type": v2_type}
        fits = self._checks[table]
        if fits(data):
            is_row = "session_id" in record.columns and record.body[:1] == b"{"
            return record.body if is_row else _encoded(table, data)
        # Users remove a prompt's diffs because they are huge, so no other version brings them back.
        if table == kinds.MESSAGE and data.get("role") == "user" and fits(data | _NO_DIFFS):
            return self.encode_fixed(table, data, message)
        others = [version.body for version in self.content.versions(record)]
        for body in (*others, *spares):
            if (other := records.body_fields(body, v2_type)) and fits(other):
                return _encoded(table, other)
        if table == kinds.MESSAGE and data.get("role") not in ("user", "assistant"):
            return self.stand_in(message)
        if "parts" in data or (table == kinds.MESSAGE and "metadata" in data):
            data, _ = v0.upgrade(data)  # It has the layout of OpenCode 0.x.
        return self.encode_fixed(table, data, message)

    def encode_fixed(self, table: str, data: Json, message: MergedMessage) -> bytes | None:
        """Encode a record, after fixing it if it is invalid. Return None if that is impossible."""
        if self._checks[table](data):
            return _encoded(table, data)
        try:
            data = fix_value(records.SHAPES[table], data, self._hints(message, data))
        except CannotFixError:
            self.dropped += 1
            return None
        self.fixed += 1
        return _encoded(table, data)

    def stand_in(self, message: MergedMessage) -> bytes | None:
        """Make up a minimal message for parts whose own message is lost."""
        parts = [part.data for part in message.v1_parts]
        data: Json = {"role": "user"}
        if has_parts_of_a_reply(message):
            step_ends = [part for part in parts if part.get("type") == "step-finish"] or [{}]
            data = {"role": "assistant", "finish": step_ends[-1].get("reason", "stop")}
            data |= {
                name: step_ends[-1][name] for name in ("cost", "tokens") if name in step_ends[-1]
            }
            data["time"] = dict.fromkeys(("created", "completed"), self.time_of(message))
        return self.encode_fixed(kinds.MESSAGE, data, message)

    def time_of(self, message: MergedMessage) -> int:
        """Return when a message was created, or else the time of the message before it."""
        return int(message.created) or self._context[message.id]["created"]

    def _hints(self, message: MergedMessage, data: Json) -> Json:
        """Return the values, by field name, that may replace a record's missing or wrong ones."""
        hints = self._context.get(message.id, {})
        from_record = {"agent": text(data.get("mode")), "mode": text(data.get("agent"))}
        times = dict.fromkeys(("start", "end"), hints.get("created"))
        return hints | times | {name: value for name, value in from_record.items() if value}

    @cached_property
    def _context(self) -> dict[str, Json]:
        """For each message: the model, agent, folder, time and prompt that applied at that point.

        A value comes from the message itself, else from the nearest earlier message, else from the
        first later one, else from a default.
        """
        row, messages = self.content.merged.row, self.content.merged.messages
        settings_by_message = [_settings_of(message) for message in messages]
        known: Json = dict.fromkeys(("providerID", "modelID", "id"), UNKNOWN)
        known |= {"agent": "build", "mode": "build", "reason": "stop"}
        known |= dict.fromkeys(("cwd", "root"), row.get("directory"))
        for settings in reversed(settings_by_message):
            known |= settings
        known["created"] = int(number(row.get("time_created")))

        context = {}
        prompt_id = None
        for message, settings in zip(messages, settings_by_message, strict=True):
            known |= settings
            context[message.id] = known | {
                "parentID": prompt_id or message.id,
                "callID": message.id,
            }
            if message.is_prompt or not (message.v1 or message.v2):
                prompt_id = message.id
        return context

    def directory(self) -> str | None:
        """Return the last working folder that a message records, if any does."""
        folders = (
            _settings_of(message).get("cwd") for message in reversed(self.content.merged.messages)
        )
        return next(filter(is_absolute, folders), None)


def _settings_of(message: MergedMessage) -> Json:
    """Return the model, agent, folder and time that a message records, by field name."""
    chosen = message.v1 or message.v2
    data = chosen.data if chosen else {}
    data = obj(obj(data.get("metadata")).get("assistant")) | data
    model = obj(data.get("model")) or data
    model_id = model.get("modelID") or obj(data.get("model")).get("id")
    agent = data.get("agent") or data.get("mode")
    candidates = {"providerID": model.get("providerID"), "modelID": model_id, "id": model_id}
    candidates |= {"agent": agent, "mode": agent, **obj(data.get("path"))}
    settings: Json = {key: value for key, value in candidates.items() if text(value)}
    return settings | ({"created": int(message.created)} if message.created else {})
