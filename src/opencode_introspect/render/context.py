"""Format a session's context: a chart of its size, and tables of what filled it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from heapq import nlargest
from math import ceil
from textwrap import wrap

from opencode_introspect.model.session import Tokens
from opencode_introspect.render.columns import Column, table
from opencode_introspect.render.money import spent
from opencode_introspect.render.sessions import session_line
from opencode_introspect.render.terminal import Style
from opencode_introspect.render.usage import usage_table
from opencode_introspect.support import words
from opencode_introspect.usage.results import ContextCall, ContextReport, Expense

_HEIGHT = 10
_AXIS_WIDTH = 7
_MAX_BAR_WIDTH = 3
_MAX_CACHE_MISSES = 5
_CACHE_MISS_CAUSES = {
    "compaction": "after a compaction",
    "model": "the model changed",
    "idle": "over 5 minutes after the call before",
    "unknown": "",
}
_MAIN_MISS_CAUSES = {
    "compaction": " after compactions",
    "model": " after changes of model",
    "idle": " after pauses",
    "unknown": "",
}
_MARKS = {"C": "compaction", "!": "cache miss", "u": "undone"}
_HANDLE_COLUMN = Column("OPEN", look="cyan")


def context_lines(style: Style, report: ContextReport, *, bars: bool = True) -> Iterator[str]:
    """Yield the main cause of the cost, and then the details. `bars` adds the charts."""
    if report.expenses:
        sentence = main_cause(report)
        for line in wrap(sentence, style.width) if style.terminal else [sentence]:
            yield style(line, "bold")
        yield ""
    yield session_line(style, report.session.short_id, report.session.title)
    yield ""
    yield from usage_table(style, "model", report.rows, report.total, bars=bars)
    for heading, lines in _sections(style, report, bars):
        yield from ("", style(heading, "bold"), *lines)


def main_cause(report: ContextReport) -> str:
    """Say in one sentence what most of the money went on."""
    main = report.expenses[0]
    size = ", ".join(filter(None, [f"{main.share:.0%}", spent(main)]))
    return f"Main cause: {explained(report, main)} ({size})."


def explained(report: ContextReport, expense: Expense) -> str:
    """Describe one cause of a session's cost."""
    tokens = f"{words.rounded(expense.tokens)} tokens"
    match expense.cause:
        case "rereading":
            each = f"{words.rounded(expense.tokens / expense.times)} tokens"
            verb = "each reread about" if expense.times > 1 else "reread"
            return f"{words.count(expense.times, 'call')} that {verb} {each}"
        case "cache-misses":
            by_cause: Counter[str] = Counter()
            for miss in (call.cache_miss for call in report.calls if call.cache_miss):
                by_cause[miss.cause] += miss.tokens
            why = _MAIN_MISS_CAUSES[max(by_cause, key=by_cause.__getitem__)]
            misses = words.count(expense.times, "cache miss", "cache misses")
            return f"{misses}{why} paid again for {tokens}"
        case "input":
            return f"{tokens} of new input: instructions, prompts and outputs"
        case "output":
            return f"{tokens} of output and reasoning"
        case "compactions":
            return f"{words.count(expense.times, 'compaction')} that took {tokens}"
        case "side-calls":
            calls = words.count(expense.times, "call")
            return f"{calls} on the side, such as for a summary or an advisor"
        case "subagents":
            calls = words.count(sum(row.calls for row in report.subagents), "call")
            return f"{words.count(expense.times, 'subagent')} that made {calls}"


def _sections(style: Style, report: ContextReport, bars: bool) -> Iterator[tuple[str, list[str]]]:
    """Yield the heading and the lines of each section that has something to show."""

    def number_column(heading: str) -> Column:
        return Column(heading, right=True)

    def size(tokens: int | None) -> str:
        return "-" if tokens is None else words.rounded(tokens)

    rows: list[tuple[str, ...]]
    if len(report.expenses) > 1:
        columns = [number_column("SHARE"), number_column("COST"), Column("CAUSE")]
        rows = [(f"{e.share:.0%}", spent(e) or "-", explained(report, e)) for e in report.expenses]
        yield "Where it went", table(style, columns, rows)
    if calls := report.calls:
        peak, count = max(call.size for call in calls), words.count(len(calls), "model call")
        heading = f"Context at {count}: {size(peak)} tokens at most, {size(calls[-1].size)} at last"
        yield heading, list(_chart(style, report)) if bars else []
    if report.compactions:
        columns = [
            _HANDLE_COLUMN,
            number_column("AFTER CALL"),
            number_column("FROM"),
            number_column("TO"),
            Column("WHEN"),
        ]
        rows = [
            (c.handle, str(c.after_call), size(c.before), size(c.after), words.clock(c.time))
            for c in report.compactions
        ]
        yield "Compactions", table(style, columns, rows)
    if misses := [(call.cache_miss, call) for call in calls if call.cache_miss]:
        worst = nlargest(_MAX_CACHE_MISSES, misses, key=lambda pair: pair[0].tokens)
        rows = [
            (c.handle, str(c.number), size(m.tokens), _CACHE_MISS_CAUSES[m.cause]) for m, c in worst
        ]
        heading = f"Cache misses: {len(misses):,}"
        heading += f", with {size(sum(miss.tokens for miss, _ in misses))} tokens paid in full"
        yield (
            heading,
            table(
                style,
                [_HANDLE_COLUMN, number_column("CALL"), number_column("TOKENS"), Column("")],
                rows,
            ),
        )
    if report.outputs:
        columns = [
            _HANDLE_COLUMN,
            number_column("TOKENS"),
            number_column("CALLS"),
            Column("TOOL", widest=20),
            Column("", widest=70),
        ]
        rows = [
            (f.handle, f"~{size(f.tokens)}", f"{f.calls:,}", f.tool or "", f.name)
            for f in report.outputs
        ]
        yield "Tool outputs, by size times the calls that carried them", table(style, columns, rows)
    if report.subagents:
        rows = [(s.short_id or "", spent(s) or "-", s.title or "") for s in report.subagents]
        heading = "Subagents, which are in the total and have contexts of their own"
        yield heading, table(style, [_HANDLE_COLUMN, number_column("COST"), Column("TITLE")], rows)


def _chart(style: Style, report: ContextReport) -> Iterator[str]:
    """Draw one bar for each call. If they do not fit, each bar shows the largest of several."""
    calls, room = report.calls, max(style.width - _AXIS_WIDTH, 10)
    calls_per_bar = ceil(len(calls) / room)
    groups = [calls[n : n + calls_per_bar] for n in range(0, len(calls), calls_per_bar)]
    width = min(room // len(groups), _MAX_BAR_WIDTH)
    peak = max(call.size for call in calls)

    gap = 1 if width > 1 else 0

    def row(cells: Sequence[str]) -> str:
        return "".join((cell * (width - gap)).ljust(width) for cell in cells).rstrip()

    bars = [_bar(max(group, key=lambda call: call.size), peak) for group in groups]
    for level in range(_HEIGHT, 0, -1):
        label = words.rounded(peak * level / _HEIGHT) if level % (_HEIGHT // 2) == 0 else ""
        cells = row([bar[level - 1] for bar in bars])
        yield style(f"{label:>{_AXIS_WIDTH - 2}} │", "dim") + style(cells, "blue")
    span, first, last = len(groups) * width, str(calls[0].number), str(calls[-1].number)
    yield style(f"{'0':>{_AXIS_WIDTH - 2}} └{'─' * span}", "dim")
    compacted = {compaction.after_call + 1 for compaction in report.compactions}
    marks = [_mark(group, compacted) for group in groups]
    if any(marks):
        line = "".join(mark.ljust(width) for mark in marks).rstrip()
        yield " " * _AXIS_WIDTH + style(line, "yellow")
    ending = f" {last}".rjust(span - len(first) - gap) if len(calls) > 1 else ""
    yield style(f"{'call':>{_AXIS_WIDTH - 1}} {first}{ending}", "dim")
    meanings = "".join(f"  {mark} {meaning}" for mark, meaning in _MARKS.items() if mark in marks)
    yield style(f"{' ' * _AXIS_WIDTH}░ from the cache  █ not cached{meanings}", "dim")


def _bar(call: ContextCall, peak: int) -> str:
    """Return a bar's characters, from the bottom up."""
    height = max(round(_HEIGHT * call.size / peak), 1)
    cached = round(height * call.tokens.cache_read / call.size)
    return ("░" * cached).ljust(height, "█").ljust(_HEIGHT)


def _mark(group: Sequence[ContextCall], compacted: set[int]) -> str:
    """Return the key of `_MARKS` to print under a bar, or an empty string."""
    if any(call.number in compacted for call in group):
        return "C"
    if any(call.cache_miss for call in group):
        return "!"
    return "u" if any(call.reverted for call in group) else ""


def context_records(report: ContextReport) -> tuple[list[str], list[list[object]]]:
    """Return CSV headings, and one row for each model call."""
    fields = ("number", "turn", "time", "message_id", "model", "size", "cost")
    last = ("compaction", "reverted", "copied", "estimate")
    rows = []
    for call in report.calls:
        row: list[object] = [getattr(call, name) for name in fields]
        row += call.tokens
        row.append(call.cache_miss.cause if call.cache_miss else None)
        row += [getattr(call, name) for name in last]
        rows.append(row)
    return [*fields, *Tokens._fields, "cache_miss", *last], rows
