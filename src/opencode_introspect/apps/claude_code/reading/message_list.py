"""The messages of a pack, while they are being collected."""

from collections.abc import Iterable
from datetime import datetime

from opencode_introspect.apps.claude_code.reading.entries import time_of
from opencode_introspect.apps.claude_code.reading.replies import ReplyBuilder
from opencode_introspect.model.session import Message, Part, Role
from opencode_introspect.model.times import EPOCH
from opencode_introspect.support.json_values import Json, label


class MessageList:
    """A new message gets the time and the folder of the entry that is being read."""

    def __init__(self) -> None:
        self.items: list[Message | ReplyBuilder] = []
        #: The entry that started each message, by the message's id.
        self.first_entries: dict[str, Json] = {}
        #: The entry that is being read. Without a time or a folder, it has those of the one before.
        self.entry: Json = {}
        self.time: datetime = EPOCH
        #: The time that the entry itself has, if any.
        self.own_time: datetime | None = None
        self.directory = ""

    def move_to(self, entry: Json) -> None:
        self.entry = entry
        self.own_time = time_of(entry)
        self.time = self.own_time or self.time
        self.directory = label(entry.get("cwd")) or self.directory

    def make(self, message_id: str, role: Role, kind: str, parts: Iterable[Part]) -> Message:
        return Message(
            id=message_id,
            role=role,
            kind=kind,
            created=self.time,
            parts=tuple(parts),
            directory=self.directory,
        )

    def append(self, item: Message | ReplyBuilder) -> None:
        self.items.append(item)
        self.first_entries[item.id] = self.entry

    def add(
        self, message_id: str, role: Role, kind: str, parts: list[Part], *, place: int | None = None
    ) -> None:
        """Make a message, unless it has no parts. Put it at `place`, or else at the end."""
        if parts:
            self.append(self.make(message_id, role, kind, parts))
            if place is not None:
                self.items.insert(place, self.items.pop())

    def add_notice(self, uuid: str, written: str, *, is_local_command: bool = False) -> None:
        """Add a text that Claude Code showed to the user."""
        if written.strip():
            part = notice(uuid, written)._replace(is_local_command=is_local_command)
            self.add(uuid, "system", "note", [part])

    def last(self, kind: str | None = None) -> Message | None:
        """Return the last message, unless it is a reply or not of the given kind."""
        last = self.items[-1] if self.items else None
        return last if isinstance(last, Message) and kind in (None, last.kind) else None

    def replace_last(self, message: Message) -> None:
        self.items[-1] = message

    def remove(self, message_id: str) -> int | None:
        """Remove a message that is near the end, and return the place that it had."""
        for index in reversed(range(len(self.items))):
            if self.items[index].id == message_id:
                del self.items[index]
                return index
        return None


def notice(uuid: str, written: str) -> Part:
    return Part(id=f"{uuid}.0", type="text", text=written, synthetic=True, is_notice=True)
