"""Work out how a turn ended, and what a session has left to do."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from opencode_introspect.model.session import Ending, Message, Transcript


class LastTurn(NamedTuple):
    """The state of the last turn among some messages."""

    ended: Ending
    #: The time of the last message, if nothing records that the turn ended. It may still run.
    open_since: datetime | None = None


def with_ending(transcript: Transcript) -> Transcript:
    """Add to a transcript's session how it ended, and how many todos it left open."""
    session = transcript.session._replace(open_todos=count_open_todos(transcript.messages) or 0)
    if last := last_turn(transcript.messages):
        session = session._replace(ended=last.ended, open_since=last.open_since)
    return transcript._replace(session=session)


def last_turn(messages: Sequence[Message]) -> LastTurn | None:
    """Tell how the last turn ended. Return None if these messages say nothing of any turn."""
    stopped: Ending | None = None  # By an event that follows the last prompt or reply.
    for message, is_conversation in _newest_first(messages):
        if is_conversation:
            if ended := recorded_ending(message) or stopped:
                return LastTurn(ended)
            return LastTurn("cut-off", open_since=messages[-1].completed or messages[-1].created)
        if message.aborted or message.error:
            stopped = "interrupted" if message.aborted else "failed"
    return LastTurn(stopped) if stopped else None


def _newest_first(messages: Sequence[Message]) -> Iterator[tuple[Message, bool]]:
    """Yield each message, and whether it is a prompt or a model's reply."""
    for index in reversed(range(len(messages))):
        message = messages[index]
        is_reply = message.kind == "reply" and not (
            index and is_users_command(message, previous=messages[index - 1])
        )
        yield message, is_reply or message.opens_turn


def is_users_command(message: Message, *, previous: Message) -> bool:
    """Tell whether a reply only holds a command that the user ran.

    An app may store such a command as an empty shell message and then a reply.
    """
    if previous.kind != "shell" or any(part.command for part in previous.parts):
        return False
    return [part.type for part in message.parts] == ["tool"]


def recorded_ending(message: Message) -> Ending | None:
    """Return how a turn ends with this message, or None if more should follow it."""
    if message.aborted:
        return "interrupted"
    if message.error or message.stop_reason == "failed":
        return "failed"
    if message.stop_reason == "length":
        return "cut-off"
    tools = [part for part in message.parts if part.type == "tool"]
    if any(tool.status in ("pending", "running") for tool in tools):
        return None
    # An app stops when the user refuses a call, unless the user says what to do instead.
    if any(tool.refused and not tool.feedback for tool in tools):
        return "interrupted"
    if message.stop_reason == "tools":
        return None
    # Some providers give no reason for stopping.
    ends_with_text = message.kind == "reply" and message.completed and message.text and not tools
    return "finished" if message.stop_reason == "finished" or ends_with_text else None


def count_open_todos(messages: Sequence[Message]) -> int | None:
    """Count the open items of the last todo list that was not undone. None if there is no list."""
    for message in reversed(messages):
        for part in reversed(message.parts):
            if part.todos is not None and not (message.reverted or part.reverted):
                return sum(todo.is_open for todo in part.todos)
    return None
