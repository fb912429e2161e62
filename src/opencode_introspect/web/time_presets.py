"""The periods that the filters offer with one click, such as "Last month"."""

from datetime import date, timedelta
from typing import NamedTuple


class TimePreset(NamedTuple):
    name: str
    #: The values of the filters.
    since: str
    until: str | None = None


def time_presets(today: date) -> list[TimePreset]:
    this_month = today.replace(day=1)
    end_of_last_month = this_month - timedelta(days=1)
    return [
        TimePreset("Today", "today"),
        TimePreset("7 days", "7d"),
        TimePreset("30 days", "30d"),
        TimePreset("This month", str(this_month)),
        TimePreset("Last month", str(end_of_last_month.replace(day=1)), str(end_of_last_month)),
    ]
