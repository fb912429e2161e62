"""Sum the model calls of some messages, by quarter of an hour."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from opencode_introspect.model.filters import UNKNOWN, Filters
from opencode_introspect.model.session import Message, Tokens, Usage
from opencode_introspect.model.times import millis
from opencode_introspect.usage.indexing import QUARTER
from opencode_introspect.usage.results import context_size

Row = tuple[Any, ...]
#: A model, an agent, and for a message that a fork copied its time, or else 0. Copies are not
#: summed together, as only some of them may come to be counted.
Voice = tuple[str, str, int]
#: A model call, after the time when its message began.
Step = tuple[int, Usage]

#: Context sizes above which some model gets dearer.
PRICE_STEPS = (32_000, 100_000, 128_000, 199_999, 200_000, 256_000, 272_000, 512_000, 524_288)
_DAY = 96 * QUARTER
_NOTHING = Usage()
_ALL_MISSING = Usage(skipped=1 + len(Tokens._fields))


def replies(
    messages: Sequence[Message], span: Filters | None
) -> Iterator[tuple[Message, int, Voice]]:
    """The messages that a model made, each with its time. With `span`, no copies and only in it."""
    speaker = None
    for message in messages:
        if not message.stand_in and message.role != "system":
            speaker = message
        if not (message.calls or message.role == "assistant"):
            continue
        time = millis(message.created)
        if span and (message.copied or not span.covers(time)):
            continue
        # Steps can outlast their message, and with it the name of their model.
        named = speaker if message.stand_in and speaker else message
        agent = named.agent or (message.kind if message.kind == "compaction" else UNKNOWN)
        yield message, time, (named.model or UNKNOWN, agent, time if message.copied else 0)


def about(voice: Voice, times: Sequence[int]) -> Row:
    """The columns that a row of any table of calls starts with."""
    model, agent, copied = voice
    return min(times), max(times) - min(times), model, agent, bool(copied), not copied


def rows(messages: Sequence[Message], span: Filters | None = None) -> list[Row]:
    """The rows of `spending`. With `span`, only of the calls that were made in it."""
    alike: defaultdict[tuple[Voice, object], list[Step]] = defaultdict(list)
    for message, time, voice in replies(messages, span):
        answered = message.finish == "stop" and not message.error
        for call in message.calls or [_ALL_MISSING if answered else _NOTHING]:
            alike[voice, None if call.cost else _price_band(call, time)].append((time, call))
    found: list[Row] = []
    for (voice, band), steps in alike.items():
        largest = None if band is None else max(context_size(call.tokens) for _, call in steps)
        found += _by_quarter(steps, voice, largest)
    return found


def _price_band(call: Usage, time: int) -> tuple[int, int]:
    """Calls in one band have one price. Prices change at midnight in UTC."""
    return bisect_left(PRICE_STEPS, context_size(call.tokens)), time // _DAY


def _figures(calls: Sequence[Usage]) -> Row:
    """The sums of `skipped`, and of `FIGURES`."""
    if len(calls) == 1:
        cost, counts, skipped = calls[0]
        return (skipped, cost, *counts)
    costs, tokens, skips = zip(*calls, strict=True)
    return (sum(skips), sum(costs), *map(sum, zip(*tokens, strict=True)))


def _by_quarter(steps: list[Step], voice: Voice, largest: int | None) -> Iterator[Row]:
    quarters: defaultdict[int, list[Step]] = defaultdict(list)
    for step in steps:
        quarters[step[0] // QUARTER].append(step)
    for held in quarters.values():
        times, calls = zip(*held, strict=True)
        made = len(calls) - calls.count(_NOTHING)
        marks = b"".join(map(_mark, dict.fromkeys(times)))
        yield (*about(voice, times), largest, None, made, *_figures(calls), marks)


def _mark(time: int) -> bytes:
    """A time within its quarter. Only a mark's first byte is high, so `instr` finds whole ones."""
    offset = time % QUARTER
    return bytes((128 | offset >> 14, offset >> 7 & 127, offset & 127))
