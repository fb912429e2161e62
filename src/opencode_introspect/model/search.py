"""What can be searched, and what a search finds."""

from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from opencode_introspect.errors import NotFoundError

if TYPE_CHECKING:
    from opencode_introspect.model.session import Message, Part, Transcript

Kind = Literal["prompt", "reply", "reasoning", "input", "output", "title"]
KINDS: tuple[Kind, ...] = ("prompt", "reply", "reasoning", "input", "output", "title")


class Hit(NamedTuple):
    session_id: str
    #: These two are None for a title.
    message_id: str | None
    part_id: str | None
    kind: Kind
    snippet: str
    #: Where the match starts and ends in the snippet.
    span: tuple[int, int]
    #: Opens this place with `show`.
    handle: str
    time: datetime
    tool: str | None
    title: str
    directory: str
    #: How well the session fits a ranked search.
    score: float | None = None


def searchable(message: "Message") -> Iterator[tuple["Part", Kind, str]]:
    """Every text in a message that a search covers."""
    replied = message.role == "assistant" or message.kind == "compaction"
    for part in message.parts:
        if part.type == "tool":
            if given := "\n".join(_leaves(part.input)):
                yield part, "input", given
            error = part.error if part.error != part.output else None
            for text in (part.spilled, part.output, error):
                if text:
                    yield part, "output", text
        elif part.text:
            spoken: Kind = "reply" if replied else "prompt"
            yield part, "reasoning" if part.type == "reasoning" else spoken, part.text
            if part.spilled:
                yield part, "output", part.spilled


def _leaves(value: Any) -> Iterator[str]:
    """The strings and numbers in a JSON value, unescaped."""
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict):
            pending.extend(reversed(item.values()))
        elif isinstance(item, list):
            pending.extend(reversed(item))
        elif type(item) in (int, float):
            yield str(item)


def find_place(transcript: "Transcript", name: str) -> str:
    """The id of the part or message that the second half of a handle names."""
    messages = transcript.messages + transcript.queued
    ids = [part.id for message in messages for part in message.parts]
    ids += [message.id for message in messages]
    if name in ids:
        return name
    for place_id in ids:
        if place_id.endswith(name):
            return place_id
    session = transcript.session.short_id
    raise NotFoundError(
        f"Session {session} has no message or part {name!r}. Read it whole: ocin show {session}"
    )
