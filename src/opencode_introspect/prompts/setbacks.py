"""Find where the user interrupted the agent or undid its work, and the prompts that follow."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from opencode_introspect.model.session import Message
from opencode_introspect.model.times import millis
from opencode_introspect.prompts.results import Setback


class Moment(NamedTuple):
    """A prompt, or a setback after one."""

    time: int
    #: Set for a prompt.
    message_id: str | None = None
    reverted: bool = False
    #: Set for a setback. With neither this nor an id, the agent carried on after a setback.
    setback: Setback | None = None


class PromptMarks(NamedTuple):
    """What is known of a prompt beyond its text."""

    after: Setback | None = None
    reverted: bool = False


def setbacks_in(messages: Sequence[Message]) -> Iterator[Moment]:
    """Yield the interruptions and undos. One moment stands for a run of undone messages."""
    previous: Setback | None = None
    for message in messages:
        setback: Setback | None = None
        if message.reverted or any(part.reverted for part in message.parts):
            setback = "undo"
        elif message.aborted or any(part.refused and not part.feedback for part in message.parts):
            setback = "interruption"
        elif message.kind not in ("prompt", "reply"):
            continue
        starts_run = bool(setback) if message.opens_turn else setback != previous
        if starts_run:
            yield Moment(millis(message.created), setback=setback)
        previous = setback


def moments_in(messages: Sequence[Message]) -> list[Moment]:
    """List the prompts and the setbacks among some messages."""
    prompts = [Moment(millis(m.created), m.id, m.reverted) for m in messages if m.opens_turn]
    return [*prompts, *setbacks_in(messages)]


def marks_by_prompt(moments: Iterable[Moment]) -> dict[str, PromptMarks]:
    """Mark each prompt of one session, by its id."""
    marks = {}
    last: Setback | None = None
    for moment in sorted(moments, key=lambda moment: (moment.time, moment.message_id is None)):
        if moment.message_id is None:
            last = moment.setback
            continue
        # One undo can take back several turns, so an undone prompt need not be a second try.
        is_same_undo = last == "undo" and moment.reverted
        marks[moment.message_id] = PromptMarks(None if is_same_undo else last, moment.reverted)
        last = None
    return marks
