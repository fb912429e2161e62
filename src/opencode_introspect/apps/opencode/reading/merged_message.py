"""A message during the merge: its chosen records, in the tables of either generation."""

from typing import NamedTuple

from opencode_introspect.apps.opencode.values import Json, number, obj, objects
from opencode_introspect.model.records import Record


class ChosenRecord(NamedTuple):
    """The version of a record that was chosen to be read."""

    record: Record
    #: Its body, or {} if no version can be read.
    data: Json
    #: The version that the winning copy of the session has, if it has one.
    own: Record | None


def created_time(message: Json) -> float:
    """Return the creation time in a message's body, or 0. Old files keep it in `metadata`."""
    time = message.get("time") or obj(message.get("metadata")).get("time")
    return number(obj(time).get("created"))


class MergedMessage:
    """The records of one message, and what the merge has found out about it."""

    __slots__ = (
        "created",
        "gap",
        "gone",
        "id",
        "items",
        "parts",
        "reverted",
        "reverted_from",
        "v1",
        "v2",
    )

    def __init__(self, message_id: str) -> None:
        self.id = message_id
        #: Its `message` record, and its `part` records.
        self.v1: ChosenRecord | None = None
        self.parts: list[ChosenRecord] = []
        #: Its `session_message` record, and its `session_part` records.
        self.v2: ChosenRecord | None = None
        self.items: list[ChosenRecord] = []
        #: Unix milliseconds, or 0 if nothing tells. The merge sets this and the rest.
        self.created = 0.0
        #: The winning copy of the session lacks it.
        self.gone = False
        self.reverted = False
        #: The id of the first part that the user undid, if the message itself was not undone.
        self.reverted_from: str | None = None
        #: What is known to be missing here.
        self.gap: str | None = None

    @property
    def v2_type(self) -> object:
        """The `type` of its 2.x record, or None."""
        return self.v2 and (self.v2.record.columns.get("type") or self.v2.data.get("type"))

    @property
    def is_prompt(self) -> bool:
        return self.v2_type == "user" or (
            self.v1 is not None and self.v1.data.get("role") == "user"
        )

    @property
    def is_summary(self) -> bool:
        """Whether it is the 1.x reply that holds the summary of a compaction."""
        return self.v1 is not None and self.v1.data.get("summary") is True

    def recorded_time(self) -> float:
        """Return when it was created, or else when its first part was, or else 0."""
        if piece := self.v1 or self.v2:
            if created := created_time(piece.data):
                return created
            if created := number(piece.record.columns.get("time_created")):
                return created
        times = (
            number(p.record.columns.get("time_created") or obj(p.data.get("time")).get("start"))
            for p in self.parts + self.items
        )
        return min(filter(None, times), default=0)

    def ordered_parts(self) -> list[ChosenRecord]:
        """Sort the 1.x parts by id. An export's keep their order, since it can lack ids."""
        if len(self.parts) < 2:
            return self.parts
        if all("position" in piece.record.columns for piece in self.parts):
            return sorted(self.parts, key=lambda piece: piece.record.columns["position"])
        return sorted(self.parts, key=lambda piece: piece.record.key)

    def ordered_items(self) -> list[Json]:
        """Return the items of a 2.x reply: its `session_part` records, or else those inside it."""
        if not self.items:
            return objects(self.v2.data.get("content")) if self.v2 else []
        rows = sorted(self.items, key=lambda piece: number(piece.record.columns.get("ordinal")))
        return [piece.data for piece in rows]
