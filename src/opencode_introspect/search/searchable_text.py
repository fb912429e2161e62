"""List the searchable texts, each with its kind. They cover everything that `show` can print."""

from collections.abc import Iterator
from typing import Any

from opencode_introspect.model.session import Message, Part, Session
from opencode_introspect.search.results import Kind

Text = tuple[Kind, str | None]

_HUNK_START = "@@"


def of_session(session: Session) -> Iterator[Text]:
    yield "title", session.title
    yield "attached", _values(session.extra)


def of_message(message: Message) -> Iterator[Text]:
    """Yield the texts of a message that belong to none of its parts."""
    if message.error:
        yield "reply", message.error
    if message.system or message.extra or message.switched_to:
        yield "attached", _values([message.switched_to, message.system, message.extra])


def of_part(session: Session, message: Message, part: Part) -> Iterator[Text]:
    """Yield the texts of a part. If several of them match, a search reports the first."""
    if part.type == "tool":
        yield from _of_tool_call(part)
        return
    if part.text:
        yield _kind_of_text(session, message, part), part.text
    if part.spilled:
        yield "output", part.spilled
    if part.name or part.subject or part.url or part.mime or part.extra:
        address = None if (part.url or "").startswith("data:") else part.url
        yield "attached", _values([part.name, part.subject, address, part.mime, part.extra])


def _kind_of_text(session: Session, message: Message, part: Part) -> Kind:
    if part.type == "reasoning":
        return "reasoning"
    if part.synthetic or part.type == "file":
        return "attached"
    if message.role == "assistant" or message.kind == "compaction":
        return "reply"
    # A subagent gets its prompts from the agent that started it.
    is_typed = part.type == "text" and message.role == "user" and not session.parent_id
    return "prompt" if is_typed else "attached"


def _of_tool_call(part: Part) -> Iterator[Text]:
    if part.questions:
        yield "prompt", "\n".join(answer for q in part.questions for answer in q.answers)
        yield "reply", "\n".join(question.in_full for question in part.questions)
    yield "input", _values(part.input)
    yield "output", part.spilled
    yield "output", part.output
    if part.error != part.output:
        yield "output", part.error
    for file in part.files:
        # A diff without hunks only repeats the input. One that the app recorded has context lines.
        if file.diff.startswith(_HUNK_START):
            yield "output", file.diff
    if part.extra:
        yield "output", _values(part.extra)


def _values(value: Any) -> str:
    """Join the strings and numbers in a JSON value, one per line, without JSON's escapes."""
    lines, pending = [], [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            lines.append(item)
        elif isinstance(item, dict):
            pending.extend(reversed(item.values()))
        elif isinstance(item, list):
            pending.extend(reversed(item))
        elif type(item) in (int, float):
            lines.append(str(item))
    return "\n".join(lines)
