"""The spans of time that the filters offer with one click."""

from datetime import date, timedelta
from typing import NamedTuple


class Span(NamedTuple):
    name: str
    #: The values of the filters.
    since: str
    until: str | None = None


def usual_spans(today: date) -> list[Span]:
    this_month = today.replace(day=1)
    end_of_last_month = this_month - timedelta(days=1)
    return [
        Span("Today", "today"),
        Span("7 days", "7d"),
        Span("30 days", "30d"),
        Span("This month", str(this_month)),
        Span("Last month", str(end_of_last_month.replace(day=1)), str(end_of_last_month)),
    ]
