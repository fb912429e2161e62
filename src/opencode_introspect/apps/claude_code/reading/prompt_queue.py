"""Follow the prompts that the user typed during a turn.

A `queue-operation` entry records each change of the queue. When the model gets a prompt within the
turn, that is a `remove`. Newer versions then also write the prompt as a `queued_command`.
"""

from typing import NamedTuple

from opencode_introspect.apps.claude_code.reading import user_text
from opencode_introspect.apps.claude_code.reading.entries import blocks_of, text_of
from opencode_introspect.apps.claude_code.reading.message_list import MessageList
from opencode_introspect.model.session import Message
from opencode_introspect.model.times import millis
from opencode_introspect.support.json_values import Json


class _Item(NamedTuple):
    written: str
    #: None if the item is no prompt: a slash command, or a report of a background task.
    prompt: Message | None


class PromptQueue:
    def __init__(self, messages: MessageList) -> None:
        self._messages = messages
        self._waiting: list[_Item] = []
        #: What has left the queue in this turn, and has no `queued_command` yet.
        self._removed: list[_Item] = []
        self._used_ids: set[str] = set()

    def waiting(self) -> list[Message]:
        """Return the prompts that the model has not yet got."""
        return [item.prompt._replace(kind="queued") for item in self._waiting if item.prompt]

    def start_turn(self, prompt: Message) -> None:
        """Drop what still waits. Claude Code does not record that a restart empties the queue."""
        last = self._messages.last("prompt")
        if last and last.id in self._used_ids and last.text == prompt.text:
            self._messages.remove(last.id)  # A `remove` that seemed to take it took another item.
        self._waiting.clear()
        self._removed.clear()

    def add_operation(self, entry: Json, *, is_during_turn: bool) -> None:
        operation, blocks = entry.get("operation"), blocks_of(entry.get("content"))
        if operation == "enqueue":
            self._waiting.append(_Item(text_of(blocks), self._prompt(blocks)))
        elif operation == "popAll":  # The user took them back.
            self._waiting.clear()
        elif self._waiting:
            item = _take(self._waiting, text_of(blocks)) if blocks else self._take_next()
            if item and operation == "remove" and is_during_turn:
                self._removed.append(item)
                if item.prompt:
                    self._messages.append(item.prompt._replace(created=self._messages.time))

    def _take_next(self) -> _Item:
        """Remove and return the oldest item. The user's prompts go before any report."""
        prompts = (index for index, item in enumerate(self._waiting) if item.prompt)
        return self._waiting.pop(next(prompts, 0))

    def add_queued_command(self, uuid: str, attachment: Json) -> None:
        """Add a delivered prompt or report. It replaces what was known of it from the queue."""
        blocks = blocks_of(attachment.get("prompt"))
        written = text_of(blocks)
        removed = _take(self._removed, written)
        if removed is None:
            _take(self._waiting, written)
        # The line can be written after the start of the reply to it.
        place = self._messages.remove(removed.prompt.id) if removed and removed.prompt else None
        is_prompt = attachment.get("commandMode", "prompt") == "prompt"
        is_typed = is_prompt and user_text.kind_of(attachment, written) == "typed"
        parts = list(user_text.prompt_parts(uuid, blocks, is_typed=is_typed))
        if is_typed and not all(part.synthetic for part in parts):
            self._messages.add(uuid, "user", "prompt", parts, place=place)
        else:
            self._messages.add(uuid, "system", "note", parts, place=place)

    def _prompt(self, blocks: list[Json]) -> Message | None:
        written = text_of(blocks)
        if not blocks or written.startswith("/") or user_text.kind_of({}, written) != "typed":
            return None
        message_id = f"queued-{millis(self._messages.time)}"
        while message_id in self._used_ids:  # A program can queue several in one millisecond.
            message_id += "0"
        self._used_ids.add(message_id)
        parts = list(user_text.prompt_parts(message_id, blocks, is_typed=True))
        if all(part.synthetic for part in parts):
            return None
        return self._messages.make(message_id, "user", "prompt", parts)


def _take(items: list[_Item], written: str) -> _Item | None:
    """Remove and return the first item with this text."""
    for index, item in enumerate(items):
        if item.written == written:
            return items.pop(index)
    return None
