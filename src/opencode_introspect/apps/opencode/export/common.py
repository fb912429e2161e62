"""What the two generations' exports have in common."""

import re
from abc import ABC, abstractmethod

from opencode_introspect.apps.opencode.reading.entries import MergedMessage
from opencode_introspect.apps.opencode.reading.merge import Merged
from opencode_introspect.apps.opencode.reading.usage import running_total
from opencode_introspect.apps.opencode.validation.fixing import UNKNOWN, BeyondMendingError, mend
from opencode_introspect.apps.opencode.validation.records import SHAPES, check_for, session_fields
from opencode_introspect.apps.opencode.values import Json, text
from opencode_introspect.model.session import Message, Session, Usage
from opencode_introspect.model.times import millis

INTERRUPTED = "The call did not finish."


class Writer(ABC):
    def __init__(self, merged: Merged, session: Session) -> None:
        self.merged, self.session = merged, session
        #: The records that cannot be brought to a shape that an import accepts.
        self.refused: list[Json] = []

    @abstractmethod
    def info(self) -> Json: ...

    @abstractmethod
    def messages(self, entry: MergedMessage, read: Message) -> list[Json]:
        """What stands for one message. Call it for each, in order."""

    def _fitted(self, kind: str, data: Json, hints: Json) -> Json | None:
        try:
            return data if check_for(kind)(data) else mend(SHAPES[kind], data, hints)
        except BeyondMendingError:
            self.refused.append(data)
            return None

    def _row(self, kind: str) -> Json:
        session = self.session
        hints = {"title": session.title, "directory": session.directory}
        hints |= {"slug": session.short_id, "version": UNKNOWN}
        return self._fitted(kind, session_fields(self.merged.row), hints) or {}

    def _common_info(self, row: Json, *times: str) -> Json:
        """The fields that both generations name alike, and the generation's own `times`."""
        session = self.session
        time = {"created": millis(session.created), "updated": millis(session.updated)}
        return {
            "id": session.id,
            "projectID": text(row.get("project_id")) or "global",
            "parentID": session.parent_id,
            **{name: row.get(name) for name in ("title", "agent", "model", "metadata", "revert")},
            "time": time | present({n: row.get(f"time_{n}") for n in ("archived", *times)}),
            **spending(running_total(row)),
        }

    def _hints(self, read: Message) -> Json:
        """By field, what to put where a message lacks a value that is required."""
        provider, slash, model = (read.model or self.session.model or UNKNOWN).partition("/")
        provider, model = (provider, model) if slash else (UNKNOWN, provider)
        return {
            **dict.fromkeys(("created", "start", "end"), millis(read.created)),
            **dict.fromkeys(("agent", "mode"), read.agent or "build"),
            **dict.fromkeys(("cwd", "root"), read.directory or self.session.directory),
            "providerID": provider,
            "modelID": model,
            "id": model,
            "callID": read.id,
        }


def present(fields: Json) -> Json:
    """OpenCode takes a missing field, but not a null one."""
    return {name: value for name, value in fields.items() if value is not None}


def usable_id(prefix: str, key: str) -> str:
    """OpenCode checks an id's prefix, which a made-up key or a secret scrubber's mark lacks."""
    plain = re.sub(r"(?a)\W", "_", key)
    return plain if plain.startswith(f"{prefix}_") else f"{prefix}_{plain}"


def spending(usage: Usage) -> Json:
    tokens = usage.tokens
    counts = {"input": tokens.input, "output": tokens.output, "reasoning": tokens.reasoning}
    cache = {"read": tokens.cache_read, "write": tokens.cache_write}
    return {"cost": usage.cost, "tokens": counts | {"cache": cache}}
