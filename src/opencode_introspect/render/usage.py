"""Format a usage report: as a table with bars, as notes, and as rows for CSV."""

from collections.abc import Callable, Iterator, Sequence

from opencode_introspect.model import paths
from opencode_introspect.model.session import Tokens
from opencode_introspect.render.columns import Column, table
from opencode_introspect.render.money import amount
from opencode_introspect.render.terminal import Style
from opencode_introspect.support import words
from opencode_introspect.support.folders import tilde
from opencode_introspect.usage.results import ContextReport, UsageReport, UsageRow, context_size

_BAR_WIDTH = 12
_MAX_KEY_WIDTH = 34
_EXTRA_CSV_FIELDS = {"session": ("title", "subagents")}

#: A column, and the function that gives a row's text in it.
_UsageColumn = tuple[Column, Callable[[UsageRow], str]]


def usage_lines(style: Style, report: UsageReport, *, bars: bool = True) -> list[str]:
    return usage_table(style, report.by, report.rows, report.total, bars=bars)


def usage_table(
    style: Style, by: str, rows: Sequence[UsageRow], total: UsageRow, *, bars: bool
) -> list[str]:
    """Format rows that are grouped `by` a key, followed by their total."""
    columns = [_key_column(style, by)]
    if by == "tool":
        columns += _tool_columns()
    else:
        columns += _token_columns()
        columns += _cost_columns(total)
    if bars and by == "session":
        columns.append((Column(""), _bars(rows, _BAR_WIDTH // 2)))
    elif bars:
        columns.append((Column("", look="green"), _bars(rows, _BAR_WIDTH)))
    if by == "session":
        columns.append((Column("TITLE"), _title))
    cells = [[text(row) for _, text in columns] for row in rows]
    # Only the columns of numbers, which are right-aligned, have a total.
    cells.append(["Total"] + [text(total) if column.right else "" for column, text in columns[1:]])
    return table(style, [column for column, _ in columns], cells)


def _key_column(style: Style, by: str) -> _UsageColumn:
    widest = _MAX_KEY_WIDTH if style.terminal else 200

    def text(row: UsageRow) -> str:
        key = row.short_id or (tilde(row.key) if by == "project" else row.key)
        return key if len(key) <= widest else f"…/{paths.last_name(key)}"

    return Column("WEEK OF" if by == "week" else by.upper(), look="cyan", widest=widest), text


def _tool_columns() -> list[_UsageColumn]:
    return [
        (Column("CALLS", right=True, look="bold"), lambda row: f"{row.calls:,}"),
        (Column("FAILED", right=True), lambda row: f"{row.failures or 0:,}"),
        (Column("OUTPUT", right=True), lambda row: words.rounded(row.result_tokens or 0)),
    ]


def _token_columns() -> Iterator[_UsageColumn]:
    def column(heading: str, *, optional: int) -> Column:
        return Column(heading, right=True, optional=optional)

    yield column("CALLS", optional=4), lambda row: f"{row.calls:,}"
    yield column("INPUT", optional=2), lambda row: words.rounded(context_size(row.tokens))
    yield column("CACHED", optional=1), lambda row: _percent(row.cache_hit_rate)
    yield (
        column("OUTPUT", optional=3),
        lambda row: words.rounded(row.tokens.output + row.tokens.reasoning),
    )


def _cost_columns(total: UsageRow) -> Iterator[_UsageColumn]:
    if total.cost or not total.estimate:
        yield Column("COST", right=True, look="bold"), lambda row: amount(row.cost, None) or "-"
    if total.estimate:
        column = Column("ESTIMATE", right=True, look="yellow")
        yield column, lambda row: amount(None, row.estimate) or "-"


def _percent(rate: float | None) -> str:
    return "-" if rate is None else f"{rate:.0%}"


def _bars(rows: Sequence[UsageRow], width: int) -> Callable[[UsageRow], str]:
    """Return a function that draws a row's bar.

    Recorded cost is solid, and estimated cost is shaded. If no row has either, bars show tokens. If
    no row has tokens, they show calls.
    """
    highest_cost = max((row.cost + (row.estimate or 0) for row in rows), default=0)
    has_tokens = any(any(row.tokens) for row in rows)

    def size(row: UsageRow) -> int:
        return sum(row.tokens) if has_tokens else row.calls

    largest = max(map(size, rows), default=0)

    def bar(row: UsageRow) -> str:
        if not highest_cost:
            return "█" * min(round(width * size(row) / (largest or 1)), width)
        solid = min(round(width * row.cost / highest_cost), width)
        length = min(round(width * (row.cost + (row.estimate or 0)) / highest_cost), width)
        return ("█" * solid).ljust(length, "░")

    return bar


def _title(row: UsageRow) -> str:
    included = f"(+{words.count(row.subagents, 'subagent')}) " if row.subagents else ""
    return included + (row.title or "")


def usage_notes(report: UsageReport | ContextReport) -> Iterator[str]:
    """Yield notes on what the figures mean and what they leave out."""
    if report.total.result_tokens:
        yield "OUTPUT is what the tools returned, in tokens at four characters each."
    total = report.total
    if total.estimate and total.cost:
        yield "ESTIMATE is the list price of calls with no recorded cost. It is not part of COST."
    elif total.estimate:
        yield "No cost is recorded. ESTIMATE is the list price. Your bill may differ."
    if calls := report.unpriced_calls:
        yield f"No cost is recorded, and no price is known, for {words.count(calls, 'call')}."
    if calls := report.partial_calls:
        yield (
            f"Output is a lower bound: for {calls:,} of {words.count(total.calls, 'call')}, "
            "the app stored the count before the reply had ended."
        )
    if (extra := report.unitemized) and (extra.cost or extra.estimate):
        in_all = amount(total.cost + extra.cost, (total.estimate or 0) + (extra.estimate or 0))
        yield (
            f"Calls that no session holds, such as those for titles, took "
            f"{amount(extra.cost, extra.estimate)} more, which makes {in_all} in all."
        )


def skipped_note(report: UsageReport | ContextReport) -> str:
    return (
        f"Skipped {words.count(report.skipped, 'missing or malformed figure')} of cost or tokens."
    )


def usage_records(report: UsageReport) -> tuple[list[str], list[list[object]]]:
    """Return CSV headings and rows. There is no total row, so that a column can be summed."""
    if report.by == "tool":
        counts: list[list[object]] = [
            [row.key, row.calls, row.failures, row.result_tokens] for row in report.rows
        ]
        return ["key", "calls", "failures", "result_tokens"], counts
    rest = ("estimate", "calls", "cache_hit_rate", *_EXTRA_CSV_FIELDS.get(report.by, ()))
    return ["key", "cost", *Tokens._fields, *rest], [
        [row.key, row.cost, *row.tokens, *(getattr(row, name) for name in rest)]
        for row in report.rows
    ]
