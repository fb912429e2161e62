"""A message during the merge: its chosen records, in the tables of either generation."""

from operator import attrgetter
from typing import NamedTuple

from opencode_introspect.model.records import Record
from opencode_introspect.support.json_values import Json, number, obj, objects

_record_key = attrgetter("record.key")


class ChosenRecord(NamedTuple):
    """The version of a record that was chosen to be read."""

    record: Record
    #: Its body, or {} if no version can be read.
    data: Json
    #: The version that the winning copy of the session has, if it has one.
    in_winning_copy: Record | None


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
        "reverted",
        "reverted_from",
        "v1",
        "v1_parts",
        "v2",
        "v2_parts",
    )

    def __init__(self, message_id: str) -> None:
        self.id = message_id
        #: Its `message` record, and its `part` records.
        self.v1: ChosenRecord | None = None
        self.v1_parts: list[ChosenRecord] = []
        #: Its `session_message` record, and its `session_part` records.
        self.v2: ChosenRecord | None = None
        self.v2_parts: list[ChosenRecord] = []
        #: Unix milliseconds, or 0 if unknown. The merge sets this and the rest.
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
        """Return when it was created, using its first part's time if needed. 0 means unknown."""
        if chosen := self.v1 or self.v2:
            if created := created_time(chosen.data):
                return created
            if created := number(chosen.record.columns.get("time_created")):
                return created
        times = (
            number(
                part.record.columns.get("time_created") or obj(part.data.get("time")).get("start")
            )
            for part in self.v1_parts + self.v2_parts
        )
        return min(filter(None, times), default=0)

    def ordered_v1_parts(self) -> list[ChosenRecord]:
        """Sort the 1.x parts by id. Parts from an export may have no ids, so keep their order."""
        for chosen in self.v1_parts:
            if "position" not in chosen.record.columns:
                return sorted(self.v1_parts, key=_record_key)
        return sorted(self.v1_parts, key=lambda chosen: chosen.record.columns["position"])

    def ordered_v2_parts(self) -> list[Json]:
        """Return a 2.x reply's parts: its `session_part` records if any, otherwise its content."""
        if not self.v2_parts:
            return objects(self.v2.data.get("content")) if self.v2 else []
        rows = sorted(
            self.v2_parts, key=lambda chosen: number(chosen.record.columns.get("ordinal"))
        )
        return [chosen.data for chosen in rows]
