"""Sum the model calls of some messages, by quarter of an hour and by tool."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import add, itemgetter
from typing import Any

from opencode_introspect.index.rollups import QUARTER
from opencode_introspect.model.accounting import NO_TOOL, UNKNOWN, context_size
from opencode_introspect.model.filters import Filters
from opencode_introspect.model.session import STEP_FINISH, Message, Part, Tokens, Usage
from opencode_introspect.model.times import millis

Row = tuple[Any, ...]

#: Context sizes above which some model gets dearer.
PRICE_STEPS = (32_000, 100_000, 128_000, 199_999, 200_000, 256_000, 272_000, 512_000, 524_288)
_DAY = 96 * QUARTER
_NOTHING = Usage()
_ALL_MISSING = Usage(skipped=1 + len(Tokens._fields))

# A step is one model call, with when its message began and the tools that it called.
Step = tuple[int, Usage, list[Part]]
_TIME = itemgetter(0)


def rows(messages: Sequence[Message], span: Filters | None = None) -> dict[str, list[Row]]:
    """The rows of both tables. With `span`, only of the calls that were made in it."""
    alike: defaultdict[Row, list[Step]] = defaultdict(list)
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
        agent = named.agent or (message.kind if message.kind == "compaction" else None)
        # A fork's copies are not summed, as only some of them may come to be counted.
        voice = (named.model, agent, message.copied and time)
        for call, tools in _steps(message):
            alike[voice, None if call.cost else _price_band(call, time)].append((time, call, tools))
    by_time: list[Row] = []
    by_tool: list[Row] = []
    for ((model, agent, copied), band), steps in alike.items():
        largest = None if band is None else max(context_size(step[1].tokens) for step in steps)
        about = (model or UNKNOWN, agent or UNKNOWN, bool(copied), not copied, largest, None)
        by_time += _by_quarter(steps, about)
        by_tool += _by_tool(steps, about)
    return {"spending": by_time, "tool_spending": by_tool}


def _price_band(call: Usage, time: int) -> tuple[int, int]:
    """Calls in one band have one price. Prices change at midnight in UTC."""
    return bisect_left(PRICE_STEPS, context_size(call.tokens)), time // _DAY


def _steps(message: Message) -> list[tuple[Usage, list[Part]]]:
    """Each call with its tools. Only the oldest versions put several calls in one message."""
    calls = message.calls
    if len(calls) < 2:
        answered = message.finish == "stop" and not message.error
        call = calls[0] if calls else _ALL_MISSING if answered else _NOTHING
        return [(call, [part for part in message.parts if part.type == "tool"])]
    tools: list[list[Part]] = [[] for _ in calls]
    step = 0
    for part in message.parts:
        if part.type == "tool":
            tools[min(step, len(calls) - 1)].append(part)
        step += part.type == STEP_FINISH
    return list(zip(calls, tools, strict=True))


def _figures(calls: Sequence[Usage]) -> Row:
    """The sums of `skipped`, and of `FIGURES`."""
    if len(calls) == 1:
        cost, counts, skipped = calls[0]
        return (skipped, cost, *counts)
    costs, tokens, skips = zip(*calls, strict=True)
    return (sum(skips), sum(costs), *map(sum, zip(*tokens, strict=True)))


def _by_quarter(steps: list[Step], about: Row) -> Iterator[Row]:
    quarters: defaultdict[int, list[Step]] = defaultdict(list)
    for step in steps:
        quarters[step[0] // QUARTER].append(step)
    for held in quarters.values():
        times, calls, _ = zip(*held, strict=True)
        first, made = min(times), len(calls) - calls.count(_NOTHING)
        marks = b"".join(map(_mark, dict.fromkeys(times)))
        yield (first, max(times) - first, *about, made, *_figures(calls), marks)


def _mark(time: int) -> bytes:
    """A time within its quarter. Only a mark's first byte is high, so `instr` finds whole ones."""
    offset = time % QUARTER
    return bytes((128 | offset >> 14, offset >> 7 & 127, offset & 127))


def _by_tool(steps: list[Step], about: Row) -> Iterator[Row]:
    """A model call's usage is shared evenly among the tool calls that it made."""
    mixes: defaultdict[tuple[str, ...], list[Usage]] = defaultdict(list)
    used: defaultdict[str, list[Part]] = defaultdict(list)
    for _, call, tools in steps:
        names = []
        for part in tools:
            names.append(name := part.tool or UNKNOWN)
            used[name].append(part)
        if names or call != _NOTHING:
            names.sort()
            mixes[tuple(names)].append(call)
    shares: dict[str, Row] = {}
    for mix, calls in mixes.items():
        for name, share in zip(mix or (NO_TOOL,), _split(_figures(calls), len(mix)), strict=True):
            shares[name] = tuple(map(add, shares[name], share)) if name in shares else share
    first, last = min(map(_TIME, steps)), max(map(_TIME, steps))
    for name, share in shares.items():
        failures = characters = 0
        for part in used[name]:
            failures += part.failed
            characters += len(part.output or "")
        count = len(used[name]) or len(mixes[()])
        yield (first, last - first, *about, count, *share, name, failures, characters)


def _split(figures: Row, ways: int) -> list[Row]:
    """Equal shares, but that the first takes the counts that do not divide."""
    if ways < 2:
        return [figures]
    skipped, cost, *counts = figures
    first = (skipped, cost / ways, *[count // ways + count % ways for count in counts])
    return [first] + [(0, cost / ways, *[count // ways for count in counts])] * (ways - 1)
