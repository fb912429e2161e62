"""Read one pack's records as far as that is possible without the session's other packs."""

from collections.abc import Sequence
from typing import NamedTuple

from opencode_introspect.apps.claude_code import kinds
from opencode_introspect.apps.claude_code.reading import notes, tasks
from opencode_introspect.apps.claude_code.reading.conversation import Conversation
from opencode_introspect.apps.claude_code.reading.entries import Entries, is_repair, time_of
from opencode_introspect.apps.claude_code.reading.helper_calls import read_helper_calls
from opencode_introspect.apps.claude_code.reading.notes import MessageNote, Notes
from opencode_introspect.apps.claude_code.sources import layout
from opencode_introspect.model.excerpt import start_of
from opencode_introspect.model.records import Draft, Record
from opencode_introspect.model.session import Message
from opencode_introspect.model.times import millis
from opencode_introspect.support.json_values import Json, label, obj

TITLE_LENGTH = 80
#: For each type of entry that describes the session, the field that does.
_DESCRIBING_FIELDS = {
    "custom-title": "customTitle",
    "ai-title": "aiTitle",
    "last-prompt": "lastPrompt",
    "relocated": "relocatedCwd",
}
_MAX_DIRECTORIES = 30
#: Version 1 wrote all lines of a fork within this many milliseconds. No model answers so quickly.
_COPYING_MILLIS = 5


class PackMessages(NamedTuple):
    """The content of a `Draft`."""

    #: As in the pack's notes.
    name: str
    messages: list[Message]
    helper_calls: list[Message]
    queued: list[Message]
    unreadable_lines: int


def draft(records: Sequence[Record]) -> Draft:
    pieces = [record for record in records if record.kind in (kinds.TRANSCRIPT, kinds.INLINE)]
    is_subagent = any(piece.kind == kinds.INLINE or _is_of_subagent(piece) for piece in pieces)
    entries, reader = Entries(pieces), _EntryReader(pieces[0].group if pieces else "")
    for entry in entries:
        if is_subagent or not _is_of_inline_subagent(entry):
            reader.add(entry)
        elif not entry.get("parentUuid"):
            reader.conversation.add_inline_subagent(entry)

    spill_files = {r.key.rpartition("/")[2]: r.body for r in records if r.kind == kinds.FILE}
    messages = reader.conversation.messages(spill_files)
    helper_entries = Entries(record for record in records if record.kind == kinds.HELPER_CALLS)
    content = PackMessages(
        name=reader.notes["name"],
        messages=messages,
        helper_calls=read_helper_calls(helper_entries),
        queued=reader.conversation.queued(),
        unreadable_lines=entries.unreadable_lines + helper_entries.unreadable_lines,
    )
    return Draft(content, reader.finish(content, entries))


def _is_of_subagent(piece: Record) -> bool:
    return piece.key.rpartition("/")[2].startswith(layout.SUBAGENT_PREFIX)


def _is_of_inline_subagent(entry: Json) -> bool:
    return entry.get("isSidechain") is True and layout.is_old_version(label(entry.get("version")))


class _EntryReader:
    """Passes each entry on to the conversation, and takes notes of it."""

    def __init__(self, name: str) -> None:
        self.conversation = Conversation()
        self.notes = Notes(
            name=name,
            uuids=[],
            parents=[],
            repaired_parents={},
            messages=[],
            leaf=None,
            fields={},
            first_prompt=None,
            directories=[],
            summaries={},
            task_changes=[],
            cost_states=[],
        )
        self._hasty_replies: set[str] = set()
        self._previous: Json = {}

    def add(self, entry: Json) -> None:
        uuid = label(entry.get("uuid"))
        if uuid and is_repair(entry):  # The transcript shows the original.
            self.notes["repaired_parents"][uuid] = _parent_of(entry)
            return
        self.conversation.add(entry)
        if uuid:
            self._note_link(uuid, entry)
        else:
            self._note_description(entry)

    def _note_link(self, uuid: str, entry: Json) -> None:
        own, kind = self.notes, entry.get("type")
        own["uuids"].append(uuid)
        own["parents"].append(_parent_of(entry))
        if kind not in ("user", "assistant"):
            return
        own["leaf"] = None
        for name in ("version", "slug"):
            if name not in own["fields"] and (value := label(entry.get(name))):
                own["fields"][name] = value
        directory, directories = label(entry.get("cwd")), own["directories"]
        if directory and directory not in directories and len(directories) < _MAX_DIRECTORIES:
            directories.append(directory)
        if kind == "assistant" and "requestId" not in entry and _is_hasty(entry, self._previous):
            self._hasty_replies.add(uuid)
        self._previous = entry

    def _note_description(self, entry: Json) -> None:
        own, kind = self.notes, label(entry.get("type"))
        if kind in _DESCRIBING_FIELDS and (value := label(entry.get(_DESCRIBING_FIELDS[kind]))):
            own["fields"][_DESCRIBING_FIELDS[kind]] = value
        leaf = label(entry.get("leafUuid"))
        if kind == "last-prompt" and leaf:
            own["leaf"] = (leaf, bool(entry.get("explicit")))
        elif kind == "summary" and leaf:
            own["summaries"][leaf] = label(entry.get("summary")) or ""
        elif kind == "cost-state":
            own["cost_states"].append(entry)
        elif kind == "queue-operation" and own["uuids"]:
            entry["after"] = own["uuids"][-1]  # A prompt from the queue has no `uuid` of its own.

    def finish(self, content: PackMessages, entries: Entries) -> Notes:
        own = self.notes
        own["messages"] = [list(self._note(message, entries)) for message in content.messages]
        own["task_changes"] = list(map(list, tasks.task_changes(content.messages)))
        own["first_prompt"] = next(filter(None, map(self._as_title, content.messages)), None)
        if content.helper_calls:
            own["fields"]["helperTime"] = str(millis(content.helper_calls[0].created))
            own["fields"]["helperCwd"] = content.helper_calls[0].directory or ""
        return own

    def _note(self, message: Message, entries: Entries) -> MessageNote:
        entry = self.conversation.first_entries[message.id]
        uuid = label(entry.get("uuid") or entry.get("after")) or ""
        role = "other"
        if message.kind == "reply":
            role = "reply"
        elif message.role == "user" and entry.get("type") == "user":
            role = "prompt"
        now, ever = entries.holders.get(uuid, ((), ()))
        return MessageNote(
            id=message.id,
            entry=uuid,
            role=role,
            owner=notes.ANOTHER_SESSION if uuid in self._hasty_replies else _owner(entry),
            holders=(sorted(now), sorted(ever)),
            weight=sum(1 if part.output is None else 2 for part in message.parts),
            created=millis(message.created),
            last_written=millis(message.completed or message.created),
        )

    def _as_title(self, message: Message) -> str | None:
        """Return the start of a prompt. For a plan that the user accepted, that is its heading."""
        if not message.opens_turn:
            return None
        plan = label(self.conversation.first_entries[message.id].get("planContent")) or ""
        heading = plan.lstrip().partition("\n")[0].lstrip("# ")
        return label(start_of(heading or message.text, TITLE_LENGTH))


def _parent_of(entry: Json) -> str | None:
    if parent := label(entry.get("parentUuid") or entry.get("logicalParentUuid")):
        return parent
    starts_anew = entry.get("type") == "user" and "parentUuid" in entry
    return None if starts_anew else notes.PREVIOUS


def _owner(entry: Json) -> str | None:
    if "forkedFrom" in entry:
        return notes.ANOTHER_SESSION
    return label(entry.get("requestSessionId") or entry.get("sessionId"))


def _is_hasty(reply: Json, previous: Json) -> bool:
    """Tell whether version 1 wrote a reply at the same moment as the entry before it."""
    if not str(reply.get("version")).startswith("1.") or previous.get("type") != "user":
        return False
    times = time_of(previous), time_of(reply)
    is_real = obj(reply.get("message")).get("model") != "<synthetic>"
    return is_real and bool(
        times[0] and times[1] and abs(millis(times[1]) - millis(times[0])) <= _COPYING_MILLIS
    )
