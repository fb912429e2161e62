"""Link a call to its subagent where the app did not, as when it was stopped or is still running."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from opencode_introspect.index import catalog
from opencode_introspect.index.conditions import Condition
from opencode_introspect.model.filters import Filters
from opencode_introspect.model.session import Message, Part, Transcript
from opencode_introspect.support.json_values import obj
from opencode_introspect.workspace.workspace import Workspace


def with_subagent_links(workspace: Workspace, transcript: Transcript) -> Transcript:
    """Give each unlinked call the subagent that began during that call, and got its prompt."""
    messages = list(transcript.messages)
    positions = [
        n for n, m in enumerate(messages) if not m.copied and any(map(_lacks_link, m.parts))
    ]
    if not positions:
        return transcript
    linked = {part.child_id for _, part in transcript.tool_calls()}
    is_child = Condition("s.parent_id = ?", (transcript.session.id,))
    with workspace.fresh_catalog() as index:
        children = catalog.select(index, Filters(), also=is_child, order="created")
    for position in positions:
        message, end = messages[position], _time_of_next_reply(messages, position)
        prompts = {
            child.id: _first_prompt(workspace.transcript(child.id))
            for child in children
            if child.id not in linked
            and message.created <= child.created
            and (end is None or child.created < end)
        }
        messages[position] = message._replace(parts=tuple(_linked_parts(message, prompts)))
    return transcript._replace(messages=tuple(messages))


def _lacks_link(part: Part) -> bool:
    return part.tool_kind == "subagent" and not part.child_id


def _time_of_next_reply(messages: Sequence[Message], position: int) -> datetime | None:
    return next((m.created for m in messages[position + 1 :] if m.kind == "reply"), None)


def _first_prompt(transcript: Transcript) -> str:
    return next((m.text.strip() for m in transcript.messages if m.opens_turn), "")


def _linked_parts(message: Message, prompts: dict[str, str]) -> Iterator[Part]:
    """Yield a message's parts. `prompts` has each candidate's first prompt, by its session's id."""
    unused = dict(prompts)
    for part in message.parts:
        if _lacks_link(part):
            arguments = [v.strip() for v in obj(part.input).values() if isinstance(v, str)]
            if child_id := next((id_ for id_, text in unused.items() if text in arguments), None):
                del unused[child_id]
                part = part._replace(child_id=child_id)
        yield part
