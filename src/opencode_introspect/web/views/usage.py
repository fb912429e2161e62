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
from opencode_introspect.web.regrouping import model_of, regrouped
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


class RankedRow(NamedTuple):
    row: UsageRow
    name: str
    #: The URL of the list of the sessions that it adds up.
    link: str


def page(request: PageRequest) -> Response:
    by = request.query.get("by")
    if by not in (None, *PERIODS):
        raise InvalidInputError(f"There is no period {by!r}. Choose from: {', '.join(PERIODS)}.")
    by_day = _report(request, "day")
    by_period = regrouped(by_day, by or _default_period(by_day))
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
        rankings=_rankings(request),
    )


def _report(request: PageRequest, by: str) -> UsageReport:
    return request.call(request.history.usage, by, **request.filters)


def _default_period(by_day: UsageReport) -> str:
    rows = by_day.rows
    span = (_first_day(rows[-1]) - _first_day(rows[0])).days if rows else 0
    return next((p for p in PERIODS if span < _DAYS_IN[p] * _PREFERRED_BARS), PERIODS[-1])


def _rankings(request: PageRequest) -> dict[str, list[RankedRow]]:
    """Return the rows of each ranking, by its heading. One that would add nothing is left out."""

    def ranked(row: UsageRow, name: str, **filters: str) -> RankedRow:
        return RankedRow(row, name, request.filtered_url("usage/sessions", **filters))

    variants = _report(request, "variant")
    models, projects = regrouped(variants, "model").rows, _report(request, "project").rows
    rankings = {
        "By model": [ranked(row, row.key, model=row.key) for row in models],
        "By project": [
            ranked(row, request.project_name(row.key), directory=row.key) for row in projects
        ],
    }
    if any(model_of(row.key) != row.key for row in variants.rows):
        rankings["By model and variant"] = [
            ranked(row, row.key, model=model_of(row.key)) for row in variants.rows
        ]
    apps = _report(request, "app").rows if request.apps else ()
    if len(apps) > 1:
        rankings["By app"] = [ranked(row, row.key, app=row.key) for row in apps]
    return rankings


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
