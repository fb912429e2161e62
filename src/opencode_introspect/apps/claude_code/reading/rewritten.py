"""Recognise the history that an old version wrote a second time.

When versions 1.0 and 2.0 resume or fork a session, they split each user line that has several
blocks, such as an image and a text. They write a line for each block, and then all later entries
again. Each of these lines has a new `uuid`, so in the tree they look like a rewind.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from zlib import crc32

from opencode_introspect.apps.claude_code.reading import user_text
from opencode_introspect.apps.claude_code.reading.entries import content_of, is_old, text_of
from opencode_introspect.apps.claude_code.reading.notes import MessageNote
from opencode_introspect.model.session import Message
from opencode_introspect.support.json_values import Json, obj


def with_prompts_joined(entries: Iterable[Json]) -> Iterator[Json]:
    """Move the blocks of each split prompt into its first line. The other lines stay as links."""
    lines: list[Json] = []
    for entry in entries:
        is_block = _is_one_block_of_a_prompt(entry)
        if lines and is_block and _continues(entry, lines[-1]):
            lines[0]["message"]["content"] += entry["message"].pop("content")
        elif lines:
            yield from lines
            lines = []
        if is_block:
            lines.append(entry)
        else:
            yield entry
    yield from lines


def _is_one_block_of_a_prompt(entry: Json) -> bool:
    if entry.get("type") != "user" or not is_old(entry):
        return False
    blocks = content_of(entry)
    return (
        len(blocks) == 1
        and isinstance(obj(entry.get("message")).get("content"), list)
        and blocks[0].get("type") != "tool_result"
        and user_text.kind_of(entry, text_of(blocks)) == "typed"
    )


def _continues(entry: Json, previous: Json) -> bool:
    is_child = entry.get("parentUuid") == previous.get("uuid")
    return is_child and "timestamp" in entry and entry["timestamp"] == previous.get("timestamp")


def content_key(message: Message) -> str | None:
    """Return a short text that a message shares with its rewritten copies.

    A reply with no model call has none, because two errors can have the same text.
    """
    if message.kind == "reply" and not message.call_id:
        return None
    # The copy of a reply can lack some of its parallel calls.
    parts = message.parts[:1] if message.call_id else message.parts
    content = "\0".join([part.text or part.subject or part.type for part in parts])
    return f"{message.call_id or message.kind} {crc32(content.encode(errors='replace')):x}"


def find_originals(notes: Sequence[MessageNote], live: Collection[str]) -> dict[str, MessageNote]:
    """Return the original of each rewritten message, by that message's id.

    `live` has the entries that lead to the live end. A copy and its original are never both there.
    """
    originals: dict[str, MessageNote] = {}
    by_time: dict[tuple[str, int], MessageNote] = {}
    # For each reply: its first copy, and the messages between that and the reply before it.
    steps: dict[str, list[MessageNote]] = {}
    step: list[MessageNote] = []
    for note in notes:
        if note.content_key is None:
            continue
        step.append(note)
        # Version 2.0 keeps the times.
        pairs = [(note, by_time.setdefault((note.content_key, note.created), note))]
        if note.role == "reply":
            # Version 1.0 renews them. There, only a reply's call shows that its step is a copy.
            first_step = steps.setdefault(note.content_key, step)
            if first_step is not step:
                by_content = {first.content_key: first for first in first_step}
                pairs += [(copy, by_content.get(copy.content_key, copy)) for copy in step]
            step = []
        for copy, first in pairs:
            if first.entry != copy.entry and not (first.entry in live and copy.entry in live):
                originals[copy.id] = first
    return originals
