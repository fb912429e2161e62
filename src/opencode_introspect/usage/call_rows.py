"""Add up the calls of some messages into rows for the tables of `tables.py`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from opencode_introspect.model.filters import UNKNOWN, Filters
from opencode_introspect.model.session import Message, Part, Tokens, Usage, total_usage
from opencode_introspect.model.times import millis
from opencode_introspect.usage.tables import QUARTER_MS

Row = tuple[Any, ...]

# An app records this for a request that failed before the model answered.
_NO_CALL = Usage()
# For a reply that finished with no recorded call: a call was made, and its numbers are missing.
_UNRECORDED_CALL = Usage(skipped=1 + len(Tokens._fields))  # The cost, and each token count.


class _Caller(NamedTuple):
    """Calls share a row only if they agree in all of this."""

    model: str
    agent: str
    variant: str | None
    #: The time of a message that a fork copied. Each copy has its own rows, because it may be
    #: counted while the next one is not.
    copy_time: int | None


def model_calls(messages: Sequence[Message], span: Filters | None = None) -> list[Row]:
    """Return the rows of the table `model_calls`, for the calls that have no id.

    With `span`, only the calls made in that time count, and a fork's copies are left out.
    """
    groups: defaultdict[tuple[_Caller, int], list[tuple[int, Message]]] = defaultdict(list)
    for message, time, caller in _replies(messages, span):
        if not _is_identified(message):
            groups[caller, time // QUARTER_MS].append((time, message))
    rows = []
    for (caller, _), group in groups.items():
        times, replies = zip(*group, strict=True)
        encoded_times = b"".join(map(_encode_time, dict.fromkeys(times)))
        figures = _figures(replies)
        rows.append((*_first_columns(caller, times), caller.variant, *figures, encoded_times))
    return rows


def identified_calls(messages: Sequence[Message]) -> list[Row]:
    """Return the rows of the table `identified_calls`."""
    return [
        (*_first_columns(caller, [time]), caller.variant, *_figures([message]), message.call_id)
        for message, time, caller in _replies(messages, None)
        if _is_identified(message)
    ]


def _is_identified(message: Message) -> bool:
    return bool(message.call_id and message.calls)


def _figures(replies: Sequence[Message]) -> Row:
    """Add up the columns in `tables.FIGURES`."""
    calls: list[Usage] = []
    for reply in replies:
        finished = reply.stop_reason == "finished" and not reply.error
        calls += reply.calls or ([_UNRECORDED_CALL] if finished else [])
    calls = [call for call in calls if call != _NO_CALL]
    unpriced = sum(not (call.cost or call.estimate) for call in calls)
    partial = sum(reply.output_is_partial for reply in replies)
    total = total_usage(calls)
    return len(calls), unpriced, partial, total.skipped, *amounts(total)


def amounts(usage: Usage) -> Row:
    """Return the columns in `tables.AMOUNTS`."""
    return usage.cost, usage.estimate or 0, *usage.tokens


def tool_calls(messages: Sequence[Message], span: Filters | None = None) -> list[Row]:
    """Return the rows of the table `tool_calls`. `span` works as in `model_calls`."""
    groups: defaultdict[tuple[_Caller, str], list[tuple[int, Part]]] = defaultdict(list)
    for message, time, caller in _replies(messages, span):
        for part in message.parts:
            if part.type == "tool":
                groups[caller, part.tool or UNKNOWN].append((time, part))
    rows = []
    for (caller, tool), calls in groups.items():
        times = [time for time, _ in calls]
        failures = sum(part.failed for _, part in calls)
        characters = sum(len(part.output or "") for _, part in calls)
        rows.append((*_first_columns(caller, times), tool, len(calls), failures, characters))
    return rows


def _replies(
    messages: Sequence[Message], span: Filters | None
) -> Iterator[tuple[Message, int, _Caller]]:
    """Yield each message that a model made, with its time. With `span`, copies are left out."""
    last_intact = None
    for message in messages:
        if not message.stand_in and message.role != "system":
            last_intact = message
        if not (message.calls or message.role == "assistant"):
            continue
        if message.copied and all(call == _NO_CALL for call in message.calls):
            continue  # A copy from another app has no calls. They count in the original.
        time = millis(message.created)
        if span and (message.copied or not span.covers(time)):
            continue
        # A stand-in for a lost message has no model or agent, so the message before supplies them.
        named = last_intact if message.stand_in and last_intact else message
        agent = named.agent or ("compaction" if message.kind == "compaction" else UNKNOWN)
        copy_time = time if message.copied else None
        yield message, time, _Caller(named.model or UNKNOWN, agent, named.variant, copy_time)


def _first_columns(caller: _Caller, times: Sequence[int]) -> Row:
    """Return `first, span, model, agent, copied, counted`, which all the tables start with."""
    copied = caller.copy_time is not None
    return min(times), max(times) - min(times), caller.model, caller.agent, copied, not copied


def _encode_time(time: int) -> bytes:
    """Encode a time within its quarter of an hour in three bytes.

    Only the first byte has its high bit set, so SQL's `instr` cannot match across two times.
    """
    offset = time % QUARTER_MS
    return bytes((0x80 | (offset >> 14), (offset >> 7) & 0x7F, offset & 0x7F))
