"""A message while it is being merged: its best records in each generation."""

from typing import NamedTuple

from opencode_introspect.apps.opencode.values import Json, number, obj
from opencode_introspect.model.records import Record


class Piece(NamedTuple):
    """The best version of one record."""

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
        self.v1: Piece | None = None
        self.parts: list[Piece] = []
        #: Its `session_message` record, and its `session_part` records.
        self.v2: Piece | None = None
        self.items: list[Piece] = []
        #: Unix milliseconds, or 0 if nothing tells. This and the rest are set by `order`.
        self.created = 0.0
        #: The winning copy of the session lacks it.
        self.gone = False
        self.reverted = False
        #: The first part that the user undid, where the message itself stands.
        self.reverted_from: str | None = None
        #: What is known to be missing here.
        self.gap: str | None = None

    @property
    def v2_type(self) -> object:
        return self.v2 and (self.v2.record.columns.get("type") or self.v2.data.get("type"))

    @property
    def is_prompt(self) -> bool:
        return self.v2_type == "user" or (
            self.v1 is not None and self.v1.data.get("role") == "user"
        )

    @property
    def is_summary(self) -> bool:
        return self.v1 is not None and self.v1.data.get("summary") is True

    def recorded_time(self) -> float:
        """When it was created. Without a record of its own, the time of its first part."""
        if piece := self.v1 or self.v2:
            time = piece.data.get("time") or obj(piece.data.get("metadata")).get("time")
            if found := number(
                obj(time).get("created") or piece.record.columns.get("time_created")
            ):
                return found
        times = (
            number(p.record.columns.get("time_created") or obj(p.data.get("time")).get("start"))
            for p in self.parts + self.items
        )
        return min(filter(None, times), default=0)

    def ordered_parts(self) -> list[Piece]:
        """By id, except that an export has them in order and may have lost their ids."""
        if len(self.parts) < 2:
            return self.parts
        if "position" in self.parts[0].record.columns and all(
            "position" in piece.record.columns for piece in self.parts
        ):
            return sorted(self.parts, key=lambda piece: piece.record.columns["position"])
        return sorted(self.parts, key=lambda piece: piece.record.key)
