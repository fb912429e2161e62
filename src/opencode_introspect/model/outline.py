"""Outline the turns of a session, so that a long one can be shown a window at a time."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from opencode_introspect.model.session import Message, Transcript
from opencode_introspect.model.times import datetime_or_epoch, millis

_PROMPT_LENGTH = 100

#: A summary of the messages from one prompt to the next: their count, cost and estimate. Then, of
#: the first message: whether it is a prompt, its id, its time, its text, and whether it was undone.
#: It is a plain tuple because the index stores it as JSON. A pack's first run can start mid-turn.
Run = tuple[int, float, float, bool, str, int, str, bool]


class TurnMark(NamedTuple):
    """One turn in the outline of a session."""

    number: int
    #: The index of its first message in the session, from 0, and how many messages it has.
    start: int
    messages: int
    #: Its prompt's id, time and first words.
    message_id: str
    created: datetime
    prompt: str
    cost: float
    reverted: bool
    estimate: float | None = None


class Window(NamedTuple):
    """Some consecutive messages of a session, with the outline of all of it."""

    #: The session, with only some of its messages.
    transcript: Transcript
    #: The index of the first of them, and how many the whole session has.
    start: int
    total: int
    #: Every turn of the whole session.
    turns: tuple[TurnMark, ...]


def summarize_runs(messages: Sequence[Message]) -> list[Run]:
    """Split messages at each prompt, and summarize each run."""
    starts = [index for index, message in enumerate(messages) if index == 0 or message.opens_turn]
    return [_run(messages[start:end]) for start, end in pairwise([*starts, len(messages)])]


def _run(messages: Sequence[Message]) -> Run:
    first = messages[0]
    cost = sum([call.cost for message in messages for call in message.calls], 0.0)
    estimate = sum([call.estimate or 0 for message in messages for call in message.calls], 0.0)
    prompt = ""
    if first.opens_turn:
        prompt = " ".join(first.text[: 4 * _PROMPT_LENGTH].split())[:_PROMPT_LENGTH]
    created = millis(first.created)
    about_first = first.opens_turn, first.id, created, prompt, first.reverted
    return len(messages), cost, estimate, *about_first


def turn_marks(all_runs: Iterable[Run]) -> tuple[TurnMark, ...]:
    """Join runs, also those of different packs, into the turns that `Transcript.turns` gives."""
    marks: list[TurnMark] = []
    start = 0
    has_prompt = False
    for count, cost, estimate, is_prompt, message_id, created, prompt, reverted in all_runs:
        mark = TurnMark(
            number=len(marks) + 1,
            start=start,
            messages=count,
            message_id=message_id,
            created=datetime_or_epoch(created),
            prompt=prompt,
            cost=cost,
            reverted=reverted,
            estimate=estimate or None,
        )
        # The first prompt starts no new turn: it joins the messages before it.
        starts_turn = is_prompt and has_prompt
        if marks and not starts_turn:
            previous = marks.pop()
            described_by = mark if is_prompt else previous
            mark = described_by._replace(
                number=previous.number,
                start=previous.start,
                messages=previous.messages + count,
                cost=previous.cost + cost,
                estimate=((previous.estimate or 0) + estimate) or None,
            )
        marks.append(mark)
        start += count
        has_prompt = has_prompt or is_prompt
    return tuple(marks)


def window_of(transcript: Transcript, start: int, count: int) -> Window:
    """Take `count` messages of a transcript, from the index `start` on."""
    messages = transcript.messages
    shown = transcript._replace(messages=messages[start : start + count])
    return Window(shown, start, len(messages), turn_marks(summarize_runs(messages)))
