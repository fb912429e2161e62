"""Select parts of a transcript. The focus is the message or part that a handle points to."""

from collections.abc import Iterator

from opencode_introspect.errors import InvalidInputError, NotFoundError
from opencode_introspect.model.session import Message, Part, Transcript, Turn
from opencode_introspect.support import words


def last_turns(turns: list[Turn], count: int) -> list[Turn]:
    """Keep the last `count` turns, or all if it is 0."""
    return turns[-count:] if count else turns


def turn_index(number: int, count: int) -> int:
    """Return the index of a turn among `count`. Numbers go from 1, or from the end with -1."""
    if not 0 < abs(number) <= count:
        raise InvalidInputError(
            f"There is no turn {number}: the session has {words.count(count, 'turn')}. Count from "
            "1, or from the end with -1."
        )
    return number - 1 if number > 0 else count + number


def around(turns: list[Turn], focus_id: str, reach: int) -> list[Turn]:
    """Keep the focused message, `reach` messages on each side, and their turns' prompts."""
    messages = [message for turn in turns for message in turn.messages]
    positions = (n for n, message in enumerate(messages) if contains_id(message, focus_id))
    centre = next(positions, len(messages))
    near = {message.id for message in messages[max(centre - reach, 0) : centre + reach + 1]}
    return [
        Turn(turn.number, tuple(m for m in turn.messages if m.id in near or m.opens_turn))
        for turn in turns
        if any(message.id in near for message in turn.messages)
    ]


def contains_id(message: Message, focus_id: str | None) -> bool:
    """Whether a message, or one of its parts, has this id."""
    return message.id == focus_id or any(part.id == focus_id for part in message.parts)


def conversation_only(turns: list[Turn]) -> list[Turn]:
    """Keep only what the user and the model said to each other."""
    kept = []
    for turn in turns:
        messages = tuple(spoken for message in turn.messages for spoken in _spoken(message))
        if messages:
            kept.append(Turn(turn.number, messages))
    return kept


def _spoken(message: Message) -> Iterator[Message]:
    """Reduce a message to its text. If the user answered a question, split the reply there."""
    if message.kind not in ("prompt", "reply"):
        return
    parts: list[Part] = []
    for part in message.parts:
        if part.is_spoken:
            parts.append(part)
        for question in part.questions:
            parts.append(_as_text(part, question.in_full))
            if question.answers:
                yield message._replace(parts=tuple(parts), error=None, aborted=False)
                yield _answer(message, _as_text(part, question.answer))
                parts = []
    if parts or message.error or message.aborted:
        yield message._replace(parts=tuple(parts))


def _as_text(call: Part, text: str) -> Part:
    return Part(id=call.id, type="text", text=text, reverted=call.reverted, gone=call.gone)


def _answer(asking: Message, part: Part) -> Message:
    """Present the user's answer to a question as a prompt."""
    return Message(
        id=part.id,
        role="user",
        kind="prompt",
        created=asking.completed or asking.created,
        parts=(part,),
        reverted=asking.reverted,
        gone=asking.gone,
        copied=asking.copied,
    )


def with_only_turns(transcript: Transcript, turns: list[Turn]) -> Transcript:
    """Return the transcript with only the messages of these turns."""
    return transcript._replace(messages=tuple(m for turn in turns for m in turn.messages))


def resolve_focus(transcript: Transcript, name: str) -> str:
    """Find the id of the part or message that the second half of a handle names."""
    messages = transcript.messages + transcript.queued
    ids = [part.id for message in messages for part in message.parts]
    ids += [message.id for message in messages]
    if name in ids:
        return name
    for focus_id in ids:
        if focus_id.endswith(name):
            return focus_id
    session = transcript.session.short_id
    raise NotFoundError(
        f"Session {session} has no message or part {name!r}. Read all of it: ocin show {session}"
    )
