"""The base class and the helpers that the export writers of both generations share."""

import re
from abc import ABC, abstractmethod

from opencode_introspect.apps.opencode.reading.merge import Merged
from opencode_introspect.apps.opencode.reading.merged_message import MergedMessage
from opencode_introspect.apps.opencode.reading.usage import running_total
from opencode_introspect.apps.opencode.validation.fixing import UNKNOWN, CannotFixError, fix_value
from opencode_introspect.apps.opencode.validation.records import SHAPES, check_for, session_fields
from opencode_introspect.model.session import Message, Part, Session, Usage
from opencode_introspect.model.times import millis
from opencode_introspect.support.json_values import Json, text

#: The error that a converted tool call gets if it has no result.
INTERRUPTED = "The call did not finish."


class Writer(ABC):
    """Writes one session in the export format of one generation."""

    def __init__(self, merged: Merged, session: Session) -> None:
        self.merged = merged
        self.session = session
        #: The records that cannot be converted to a form which OpenCode's import accepts.
        self.not_importable: list[Json] = []

    @abstractmethod
    def info(self) -> Json:
        """Return the export's `info`, which describes the session."""

    @abstractmethod
    def messages(self, merged_message: MergedMessage, message: Message) -> list[Json]:
        """Return the exported messages that stand for one message. Call it for each, in order.

        `merged_message` has the raw records, and `message` is the result of reading them.
        """

    @abstractmethod
    def convert(self, message: Message) -> list[Json]:
        """Return the exported messages for one that has no records of this generation."""

    def _make_valid(self, kind: str, data: Json, defaults: Json) -> Json | None:
        """Fix a record so that an import accepts it. If that fails, add it to `not_importable`."""
        try:
            return data if check_for(kind)(data) else fix_value(SHAPES[kind], data, defaults)
        except CannotFixError:
            self.not_importable.append(data)
            return None

    def _valid_session_row(self, kind: str) -> Json:
        defaults = {
            "title": self.session.title,
            "directory": self.session.directory,
            "slug": self.session.short_id,
            "version": UNKNOWN,
        }
        return self._make_valid(kind, session_fields(self.merged.row), defaults) or {}

    def _common_info(self, row: Json, *time_names: str) -> Json:
        """Return the fields of `info` that both generations share, plus some fields of `time`."""
        time = {"created": millis(self.session.created), "updated": millis(self.session.updated)}
        time |= without_nulls({name: row.get(f"time_{name}") for name in ("archived", *time_names)})
        return {
            "id": self.session.id,
            "projectID": text(row.get("project_id")) or "global",
            "parentID": self.session.parent_id,
            **{name: row.get(name) for name in ("title", "agent", "model", "metadata", "revert")},
            "time": time,
            **usage_fields(running_total(row)),
        }

    def _defaults(self, message: Message) -> Json:
        """Return, by field, the value to use where a message or its parts lack a required one."""
        model = message.model or self.session.model or UNKNOWN
        provider_id, model_id = model.split("/", 1) if "/" in model else (UNKNOWN, model)
        created = millis(message.created)
        agent = message.agent or "build"
        directory = message.directory or self.session.directory
        return {
            "created": created,
            "start": created,
            "end": created,
            "agent": agent,
            "mode": agent,
            "cwd": directory,
            "root": directory,
            "providerID": provider_id,
            "modelID": model_id,
            "id": model_id,
            "callID": message.id,
        }


def without_nulls(fields: Json) -> Json:
    """Drop the fields that are None. OpenCode accepts a missing field, but not a null one."""
    return {name: value for name, value in fields.items() if value is not None}


def valid_id(prefix: str, key: str) -> str:
    """Turn a key into an id that OpenCode accepts: a prefix, and then only word characters."""
    plain = re.sub(r"(?a)\W", "_", key)
    return plain if plain.startswith(f"{prefix}_") else f"{prefix}_{plain}"


def usage_fields(usage: Usage) -> Json:
    """Return the fields `cost` and `tokens`, as OpenCode writes them."""
    tokens = usage.tokens
    counts = {"input": tokens.input, "output": tokens.output, "reasoning": tokens.reasoning}
    cache = {"read": tokens.cache_read, "write": tokens.cache_write}
    return {"cost": usage.cost, "tokens": counts | {"cache": cache}}


def end_time(call: Part, start: int) -> int:
    """Return when a tool call ended, given its start. Both are in Unix milliseconds."""
    return start + round((call.seconds or 0) * 1000)
