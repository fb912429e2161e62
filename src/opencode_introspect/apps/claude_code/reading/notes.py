"""What the other packs of a session need to know of one pack. The index keeps it as JSON."""

from typing import Any, Literal, NamedTuple, TypedDict

from opencode_introspect.support.json_values import Json

#: The parent of an entry that does not name one, or starts no branch. It follows the entry before.
PREVIOUS = ""
#: The owner of a reply that is a copy, where the entry does not say of which session.
ANOTHER_SESSION = "?"

#: A prompt that was typed during a turn is `other`, because it cannot start a branch.
NoteRole = Literal["prompt", "reply", "other"]


class MessageNote(NamedTuple):
    id: str
    #: The `uuid` of the entry that gives it its place in the tree.
    entry: str
    role: NoteRole
    #: The session in which it was first written, as far as its entry tells.
    owner: str | None
    #: The names of the sources that have it now, and of those that ever had it.
    holders: list[str]
    past_holders: list[str]
    #: Of two copies of a message, the one with the greater weight is more complete.
    weight: int
    #: In Unix milliseconds.
    created: int
    last_written: int
    #: Equal for messages with the same content. Only set for old versions. See `rewritten.py`.
    content_key: str | None


class Notes(TypedDict):
    #: The pack's first group, which names it.
    name: str
    #: The `uuid` of each entry, and that of its parent.
    uuids: list[str]
    parents: list[str | None]
    #: The parents that repairs have given to entries, by the `uuid` of the entry.
    repaired_parents: dict[str, str | None]
    #: Each is a `MessageNote`.
    messages: list[Any]
    #: The live end that the pack names after its last message, and whether that is exact.
    leaf: tuple[str, bool] | None
    #: If the pack starts with a queued prompt: its time, in Unix milliseconds. Otherwise 0.
    first_queued: int
    #: The last value of each field that describes the session, such as `customTitle`.
    fields: dict[str, str]
    #: The start of the first prompt that says something, or else of the first.
    first_prompt: str | None
    #: Each working folder, in the order of first use.
    directories: list[str]
    #: Titles from `summary` entries, by the `uuid` of the entry that they title.
    summaries: dict[str, str]
    #: The changes to the list of tasks. See `tasks.py`.
    task_changes: list[Any]
    cost_states: list[Json]
