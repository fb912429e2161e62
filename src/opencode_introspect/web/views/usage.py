"""The Usage pages: cost and tokens by period, model and project, and the sessions behind them."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from starlette.responses import Response

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.model.filters import When
from opencode_introspect.render.money import amount
from opencode_introspect.render.usage import skipped_note, usage_notes
from opencode_introspect.support import words
from opencode_introspect.usage.results import PERIODS, UsageReport, UsageRow
from opencode_introspect.web import charts
from opencode_introspect.web.request import PageRequest

_DAYS_IN = {"day": 1, "week": 7, "month": 31}
# The default period is the shortest one that needs fewer bars than this.
_PREFERRED_BARS = 100
_MAX_BARS = 800
_DEFAULT_SESSION_LIMIT = 50


class Period(NamedTuple):
    label: str
    row: UsageRow | None
    #: The URL of the list of this period's sessions.
    link: str | None


def page(request: PageRequest) -> Response:
    def report(by: str) -> UsageReport:
        return request.call(request.history.usage, by, **request.filters)

    by = request.query.get("by")
    if by not in (None, *PERIODS):
        raise InvalidInputError(f"There is no period {by!r}. Choose from: {', '.join(PERIODS)}.")
    by_period = report(by or "day")
    if by is None and by_period.rows:
        span = (_first_day(by_period.rows[-1]) - _first_day(by_period.rows[0])).days
        by = next((p for p in PERIODS if span < _DAYS_IN[p] * _PREFERRED_BARS), PERIODS[-1])
        if by != by_period.by:
            by_period = report(by)
    notes = list(usage_notes(by_period))
    if by_period.skipped:
        notes.append(skipped_note(by_period))
    periods = list(_periods(request, by_period))

    def axis_label(dollars: float) -> str:
        if not dollars:
            return "0"
        return f"{'~' if by_period.total.estimate else ''}{words.money(dollars)}"

    return request.render(
        "usage.html",
        report=by_period,
        notes=notes,
        periods=PERIODS,
        cost=_chart(periods, lambda row: (row.cost, row.estimate or 0), axis_label),
        tokens=_chart(periods, _token_kinds, words.rounded),
        models=report("model"),
        variants=report("variant"),
        apps=report("app"),
        projects=report("project"),
    )


def sessions(request: PageRequest) -> Response:
    limit = request.number("limit", _DEFAULT_SESSION_LIMIT)
    report = request.call(request.history.usage, "session", limit=limit, **request.filters)
    return request.render("usage_sessions.html", report=report, more=0 < limit <= len(report.rows))


def _token_kinds(row: UsageRow) -> tuple[int, int, int]:
    """Split a row's tokens into cached input, other input, and output."""
    tokens = row.tokens
    return tokens.cache_read, tokens.input + tokens.cache_write, tokens.output + tokens.reasoning


def _chart(
    periods: list[Period],
    figures: Callable[[UsageRow], Sequence[float]],
    format_value: Callable[[float], str],
) -> charts.Chart:
    def column(period: Period) -> charts.ChartColumn:
        if not (row := period.row):
            return charts.ChartColumn(period.label, (), "", None)
        facts = [words.money(row.cost)] if row.cost else []
        facts.append(f"{words.rounded(sum(row.tokens))} tokens")
        if row.estimate:
            facts.append(f"{amount(None, row.estimate)} estimated")
        return charts.ChartColumn(
            period.label, figures(row), f"{row.key}: {', '.join(facts)}", period.link
        )

    return charts.chart([column(period) for period in periods], format_value)


def _first_day(row: UsageRow) -> date:
    """Return the first day of a row's period. Its key is a date, or a month such as `2026-12`."""
    return date.fromisoformat(f"{row.key}-01"[: len("2026-12-01")])


def _periods(request: PageRequest, report: UsageReport) -> Iterator[Period]:
    """Yield each period from the first to the last. If there are too many, skip the empty ones."""
    rows, by = {_first_day(row): row for row in report.rows}, report.by

    def next_period(day: date) -> date:
        later = day + timedelta(_DAYS_IN[by])
        return later.replace(day=1) if by == "month" else later

    days = list(rows)
    if days and (days[-1] - days[0]).days < _MAX_BARS * _DAYS_IN[by]:
        days, last = days[:1], days[-1]
        while days[-1] < last:
            days.append(next_period(days[-1]))
    for day in days:
        # The filters may cut the first and the last period short.
        since: When = str(day)
        until: When = str(next_period(day) - timedelta(days=1))
        if day == days[0]:
            since = request.filters.get("since") or since
        if day == days[-1]:
            until = request.filters.get("until") or until
        link = request.filtered_url("usage/sessions", since=since, until=until)
        label = f"{day:%b %Y}" if by == "month" else f"{day.day} {day:%b}"
        yield Period(label, rows.get(day), link)
