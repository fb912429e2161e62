"""Take the notes of one pack, while its entries are read."""

from collections.abc import Mapping, Sequence

from opencode_introspect.apps.claude_code.reading import forks, rewritten, tasks, titles
from opencode_introspect.apps.claude_code.reading.entries import (
    Holders,
    content_of,
    is_old,
    is_version_1,
    text_of,
    time_of,
)
from opencode_introspect.apps.claude_code.reading.notes import (
    ANOTHER_SESSION,
    PREVIOUS,
    MessageNote,
    NoteRole,
    Notes,
)
from opencode_introspect.model.session import Message
from opencode_introspect.model.times import millis
from opencode_introspect.support.json_values import Json, label

#: For each type of entry that describes the session, the field that does.
_DESCRIBING_FIELDS = {
    "custom-title": "customTitle",
    "ai-title": "aiTitle",
    "agent-name": "agentName",
    "last-prompt": "lastPrompt",
    "relocated": "relocatedCwd",
}
_MAX_DIRECTORIES = 30


class NoteTaker:
    """Fills in `notes`. Give it each entry, and then the messages."""

    def __init__(self, name: str) -> None:
        self.notes = Notes(
            name=name,
            uuids=[],
            parents=[],
            repaired_parents={},
            messages=[],
            leaf=None,
            first_queued=0,
            fields={},
            first_prompt=None,
            directories=[],
            summaries={},
            task_changes=[],
            cost_states=[],
        )
        #: The `uuid` of each reply or interruption that version 1 copied.
        self._copied_lines: set[str] = set()
        self._last_said: Json = {}

    def add(self, entry: Json) -> None:
        uuid = label(entry.get("uuid"))
        if uuid is None:
            self._add_description(entry)
            return
        self.notes["uuids"].append(uuid)
        self.notes["parents"].append(_parent_of(entry))
        if entry.get("type") in ("user", "assistant"):
            self._add_said(uuid, entry)

    def add_repair(self, entry: Json) -> None:
        if uuid := label(entry.get("uuid")):
            self.notes["repaired_parents"][uuid] = _parent_of(entry)

    def _add_said(self, uuid: str, entry: Json) -> None:
        """Note a line of the user or the model."""
        self.notes["leaf"] = None
        fields, directories = self.notes["fields"], self.notes["directories"]
        for name in ("version", "slug"):
            if name in entry and name not in fields and (value := label(entry[name])):
                fields[name] = value
        if "teamName" in entry and (member := label(entry.get("agentName"))):
            fields["teamMember"] = member
        directory = label(entry.get("cwd"))
        if directory and directory not in directories and len(directories) < _MAX_DIRECTORIES:
            directories.append(directory)
        if forks.is_version_1_copy(entry, self._last_said):
            self._copied_lines.add(uuid)
        self._last_said = entry

    def _add_description(self, entry: Json) -> None:
        """Note an entry that is not in the tree."""
        notes, kind = self.notes, label(entry.get("type"))
        if kind in _DESCRIBING_FIELDS and (value := label(entry.get(_DESCRIBING_FIELDS[kind]))):
            notes["fields"][_DESCRIBING_FIELDS[kind]] = value
        leaf = label(entry.get("leafUuid"))
        if kind == "last-prompt" and leaf:
            notes["leaf"] = (leaf, bool(entry.get("explicit")))
        elif kind == "summary" and leaf:
            notes["summaries"][leaf] = label(entry.get("summary")) or ""
        elif kind == "cost-state":
            # It has no time of its own.
            notes["cost_states"].append(entry | {"timestamp": self._last_said.get("timestamp")})
        elif kind == "queue-operation" and notes["uuids"]:
            # A prompt from the queue has no `uuid`. The entry before it gives its place.
            entry["after"] = notes["uuids"][-1]
        elif kind == "queue-operation" and (time := time_of(entry)):
            notes["first_queued"] = notes["first_queued"] or millis(time)

    def add_messages(
        self,
        messages: Sequence[Message],
        first_entries: Mapping[str, Json],
        holders: Mapping[str, Holders],
    ) -> None:
        notes = self.notes
        for message in messages:
            entry = first_entries[message.id]
            notes["messages"].append(list(self._note_of(message, entry, holders)))
            if message.opens_turn and not titles.is_telling(notes["first_prompt"]):
                candidates = (notes["first_prompt"], titles.of_prompt(message, entry))
                notes["first_prompt"] = titles.first_telling(candidates)
        notes["task_changes"] = list(map(list, tasks.task_changes(messages)))

    def add_helper_calls(self, calls: Sequence[Message]) -> None:
        """Note a time and a folder, for a session that has nothing but these calls."""
        if calls:
            self.notes["fields"]["helperTime"] = str(millis(calls[0].created))
            self.notes["fields"]["helperCwd"] = calls[0].directory or ""

    def _note_of(
        self, message: Message, entry: Json, holders: Mapping[str, Holders]
    ) -> MessageNote:
        uuid = label(entry.get("uuid") or entry.get("after")) or ""
        now, ever = holders.get(uuid, ((), ()))
        return MessageNote(
            id=message.id,
            entry=uuid,
            role=_role_of(message, entry),
            owner=ANOTHER_SESSION if uuid in self._copied_lines else forks.owner_of(entry),
            holders=sorted(now),
            past_holders=sorted(ever),
            weight=sum([1 if part.output is None else 2 for part in message.parts]),
            created=millis(message.created),
            last_written=millis(message.completed or message.created),
            content_key=rewritten.content_key(message) if _may_be_rewritten(entry) else None,
        )


def _parent_of(entry: Json) -> str | None:
    if parent := label(entry.get("parentUuid") or entry.get("logicalParentUuid")):
        return PREVIOUS if _may_share_its_caveat(entry) else parent
    if entry.get("isCompactSummary"):  # Early versions link a summary to nothing.
        return PREVIOUS
    starts_anew = entry.get("type") == "user" and "parentUuid" in entry
    return None if starts_anew else PREVIOUS


def _may_share_its_caveat(entry: Json) -> bool:
    """Tell whether an entry is a local command of version 1.

    Early versions write the caveat for such commands only once, and link each later command to it.
    That looks like a rewind to the first command.
    """
    if entry.get("type") != "user" or not is_version_1(entry):
        return False
    return text_of(content_of(entry)).startswith(("<command-name>", "<bash-input>"))


def _role_of(message: Message, entry: Json) -> NoteRole:
    if message.kind == "reply":
        return "reply"
    if message.role != "user" or entry.get("type") != "user":
        return "other"
    # What the user typed while allowing a call is in the line of that call's result.
    is_with_result = any(block.get("type") == "tool_result" for block in content_of(entry))
    return "other" if is_with_result else "prompt"


def _may_be_rewritten(entry: Json) -> bool:
    return "version" in entry and "timestamp" in entry and is_old(entry)
