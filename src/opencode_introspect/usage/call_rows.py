"""Add up the calls of some messages into rows for the tables `model_calls` and `tool_calls`."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from opencode_introspect.model.filters import UNKNOWN, Filters
from opencode_introspect.model.session import Message, Part, Tokens, Usage, total_usage
from opencode_introspect.model.times import millis
from opencode_introspect.usage.results import context_size
from opencode_introspect.usage.tables import QUARTER_MS

Row = tuple[Any, ...]

#: The context sizes above which some model costs more.
PRICE_STEPS = (32_000, 100_000, 128_000, 199_999, 200_000, 256_000, 272_000, 512_000, 524_288)
# For a reply with no recorded call. If it finished, a call was made and its numbers are missing.
_NO_CALL = Usage()
_UNRECORDED_CALL = Usage(skipped=1 + len(Tokens._fields))  # The cost, and each token count.


class _Caller(NamedTuple):
    """Calls share a row only if they agree in all of this."""

    model: str
    agent: str
    #: The time of a message that a fork copied. Each copy has its own rows, because it may be
    #: counted while the next one is not.
    copy_time: int | None


def model_calls(messages: Sequence[Message], span: Filters | None = None) -> list[Row]:
    """Return the rows of the table `model_calls`, whose columns `tables.py` names.

    With `span`, only the calls made in that time count, and a fork's copies are left out.
    """
    groups: defaultdict[tuple[_Caller, int, int | None], list[tuple[int, Usage]]]
    groups = defaultdict(list)
    for message, time, caller in _replies(messages, span):
        finished = message.stop_reason == "finished" and not message.error
        for call in message.calls or [_UNRECORDED_CALL if finished else _NO_CALL]:
            # Calls that need an estimate share a row only if they have the same rates. Rates change
            # with the size of the context, and at midnight in UTC, which also ends a quarter hour.
            tier = None if call.cost else bisect_left(PRICE_STEPS, context_size(call.tokens))
            groups[caller, time // QUARTER_MS, tier].append((time, call))
    rows = []
    for (caller, _, tier), group in groups.items():
        times, calls = zip(*group, strict=True)
        total = total_usage(calls)
        largest_context = None if tier is None else max(context_size(c.tokens) for c in calls)
        call_count = len(calls) - calls.count(_NO_CALL)
        encoded_times = b"".join(map(_encode_time, dict.fromkeys(times)))
        rows.append(
            (
                *_first_columns(caller, times),
                largest_context,
                None,  # The estimate comes later.
                call_count,
                total.skipped,
                total.cost,
                *total.tokens,
                encoded_times,
            )
        )
    return rows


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
        time = millis(message.created)
        if span and (message.copied or not span.covers(time)):
            continue
        # A stand-in for a lost message has no model or agent, so the message before supplies them.
        named = last_intact if message.stand_in and last_intact else message
        agent = named.agent or ("compaction" if message.kind == "compaction" else UNKNOWN)
        copy_time = time if message.copied else None
        yield message, time, _Caller(named.model or UNKNOWN, agent, copy_time)


def _first_columns(caller: _Caller, times: Sequence[int]) -> Row:
    """Return `first, span, model, agent, copied, counted`, which both tables start with."""
    copied = caller.copy_time is not None
    return min(times), max(times) - min(times), caller.model, caller.agent, copied, not copied


def _encode_time(time: int) -> bytes:
    """Encode a time within its quarter of an hour in three bytes.

    Only the first byte has its high bit set, so SQL's `instr` cannot match across two times.
    """
    offset = time % QUARTER_MS
    return bytes((0x80 | (offset >> 14), (offset >> 7) & 0x7F, offset & 0x7F))
