"""Cost and tokens over time, by model and by project, and the sessions behind each figure."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from starlette.responses import Response

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.render.usage import skipped_note, usage_notes
from opencode_introspect.support import words
from opencode_introspect.usage.results import PERIODS, UsageReport, UsageRow
from opencode_introspect.web import charts
from opencode_introspect.web.request import PageRequest

_DAYS = {"day": 1, "week": 7, "month": 31}
_COMFORTABLE_BARS, _MOST_BARS = 100, 800
_SESSIONS_AT_FIRST = 50


class Period(NamedTuple):
    label: str
    row: UsageRow | None
    #: To the sessions that spent it.
    link: str | None


def page(visit: PageRequest) -> Response:
    def report(by: str) -> UsageReport:
        return visit.ask(visit.history.usage, by, **visit.filters)

    by = visit.given.get("by")
    if by not in (None, *PERIODS):
        raise InvalidInputError(f"There is no period {by!r}. Choose from: {', '.join(PERIODS)}.")
    timed = report(by or "day")
    if by is None and timed.rows:
        span = (_first_day(timed.rows[-1]) - _first_day(timed.rows[0])).days
        by = next((p for p in PERIODS if span < _DAYS[p] * _COMFORTABLE_BARS), PERIODS[-1])
        timed = timed if by == timed.by else report(by)
    notes = list(usage_notes(timed))
    if timed.skipped:
        notes.append(skipped_note(timed))
    periods = list(_periods(visit, timed))
    return visit.render(
        "usage.html",
        report=timed,
        notes=notes,
        periods=PERIODS,
        cost=_chart(periods, lambda row: (row.cost, row.estimate or 0), words.money),
        tokens=_chart(periods, _token_kinds, words.rounded),
        models=report("model"),
        projects=report("project"),
    )


def sessions(visit: PageRequest) -> Response:
    limit = visit.number("limit", _SESSIONS_AT_FIRST)
    report = visit.ask(visit.history.usage, "session", limit=limit, **visit.filters)
    return visit.render("spenders.html", report=report, more=0 < limit <= len(report.rows))


def _token_kinds(row: UsageRow) -> tuple[int, int, int]:
    tokens = row.tokens
    return tokens.cache_read, tokens.input + tokens.cache_write, tokens.output + tokens.reasoning


def _chart(
    periods: list[Period],
    figures: Callable[[UsageRow], Sequence[float]],
    in_words: Callable[[float], str],
) -> charts.Chart:
    def column(period: Period) -> charts.ChartColumn:
        if not (row := period.row):
            return charts.ChartColumn(period.label, (), "", None)
        facts = [words.money(row.cost), f"{words.rounded(sum(row.tokens))} tokens"]
        facts += [f"{words.money(row.estimate)} estimated"] if row.estimate else []
        return charts.ChartColumn(
            period.label, figures(row), f"{row.key}: {', '.join(facts)}", period.link
        )

    return charts.chart([column(period) for period in periods], in_words)


def _first_day(row: UsageRow) -> date:
    return date.fromisoformat(f"{row.key}-01"[: len("2026-12-01")])


def _periods(visit: PageRequest, report: UsageReport) -> Iterator[Period]:
    """Each period from the first to the last. Idle ones are left out where they are too many."""
    rows, by = {_first_day(row): row for row in report.rows}, report.by

    def after(day: date) -> date:
        later = day + timedelta(_DAYS[by])
        return later.replace(day=1) if by == "month" else later

    days = list(rows)
    if days and (days[-1] - days[0]).days < _MOST_BARS * _DAYS[by]:
        days, last = days[:1], days[-1]
        while days[-1] < last:
            days.append(after(days[-1]))
    for day in days:
        # The filters may cut the first and the last period short.
        since = (day == days[0] and visit.filters.get("since")) or day
        until = (day == days[-1] and visit.filters.get("until")) or after(day) - timedelta(1)
        link = visit.filtered("usage/sessions", since=since, until=until)
        label = f"{day:%b %Y}" if by == "month" else f"{day.day} {day:%b}"
        yield Period(label, rows.get(day), link)
