"""The filters that select sessions, and the parsing of their times."""

import os
import re
from datetime import date, datetime, time, timedelta
from typing import NamedTuple, TypedDict

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.model.times import millis

When = str | date | datetime | timedelta

#: Stands for a model, agent or directory that was not recorded.
UNKNOWN = "(unknown)"
#: What `--machine` calls the origin of a lone database or export.
UNKNOWN_MACHINE = "unknown"

_UNIT_SECONDS = {
    "s": 1,
    "m": 60,
    "min": 60,
    "h": 3600,
    "d": 86_400,
    "w": 604_800,
    "mo": 2_592_000,
    "y": 31_536_000,
}
_DAYS_BACK = {"today": 0, "yesterday": 1}


class FilterOptions(TypedDict, total=False):
    """The filters as keyword arguments."""

    #: A folder with all below it, a project's name, or else a part of the directory. `.` is the
    #: project around the working directory.
    project: str | os.PathLike[str] | None
    #: One directory with its worktrees, but without the folders below it.
    directory: str | os.PathLike[str] | None
    #: A datetime, a date, an age, or text such as `2026-12-01`, `yesterday` or `3d`.
    since: When | None
    #: Like `since`. A day is included up to its end.
    until: When | None
    #: A model's whole name, or else a part of `provider/model`.
    model: str | None
    agent: str | None
    #: A machine's name, or `unknown` for the sessions of lone databases and exports.
    machine: str | None
    #: The app that a session ran in: `opencode` or `claude-code`.
    app: str | None
    session: str | None


class Filters(NamedTuple):
    """The filters once their names and dates are resolved. Times are Unix milliseconds."""

    #: A folder, a project's name, or a part of a directory, as the user gave it.
    project: str | None = None
    #: A folder that the directory must be, or be inside.
    folder: str | None = None
    since: int | None = None
    #: The first instant that is too late.
    until: int | None = None
    model: str | None = None
    agent: str | None = None
    session_id: str | None = None
    #: The id of a session to leave out.
    excluded_id: str | None = None
    #: Exactly this directory, and none below it.
    directory: str | None = None
    machine: str | None = None
    app: str | None = None

    @property
    def limits_directory(self) -> bool:
        """Whether any filter is about the directory."""
        return bool(self.project or self.folder or self.directory)

    @property
    def has_span(self) -> bool:
        """Whether any filter is about time."""
        return self.since is not None or self.until is not None

    def covers(self, instant: int) -> bool:
        """Return whether a time is in the span from `since` to `until`."""
        is_late_enough = self.since is None or instant >= self.since
        return is_late_enough and (self.until is None or instant < self.until)


def start_millis(when: When | None, now: datetime, *, end: bool) -> int | None:
    """Convert a `since` to its first millisecond. Days are in local time.

    With `end`, convert an `until` to the first millisecond after it.
    """
    if when is None:
        return None
    try:
        value = _parse(when.strip(), now) if isinstance(when, str) else when
        if isinstance(value, timedelta):
            value = now - value
        if isinstance(value, datetime):
            instant = millis(value)
            return instant + 1 if end else instant
        day = value + timedelta(days=1) if end else value
        return millis(datetime.combine(day, time()))
    except (ValueError, OverflowError, OSError):
        raise InvalidInputError(
            f'{when!r} is not a time. Write it like 2026-12-01, "2026-12-01 14:30", '
            "today, yesterday, 12h, 3d or 2w."
        ) from None


def _parse(text: str, now: datetime) -> date | datetime:
    if text.lower() in _DAYS_BACK:
        return now.astimezone().date() - timedelta(days=_DAYS_BACK[text.lower()])
    age = re.fullmatch(r"(\d+) ?([a-z]+)", text.lower())
    if age and age[2] in _UNIT_SECONDS:
        return now - timedelta(seconds=int(age[1]) * _UNIT_SECONDS[age[2]])
    whole_day = len(text) <= len("2026-12-01")
    return date.fromisoformat(text) if whole_day else datetime.fromisoformat(text)


def checked_limit(limit: int) -> int:
    """Return a limit that SQLite can take, or raise if it is negative."""
    if limit < 0:
        raise InvalidInputError(f"The limit cannot be {limit}. Give a count, or 0 for all.")
    return min(limit, 2**62)
