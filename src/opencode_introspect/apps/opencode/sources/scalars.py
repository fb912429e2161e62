"""Read a time, a number, a flag or a keyword that another tool wrote in a different form.

Each function gives the value as OpenCode writes it, or None if it has no meaning or more than one.
"""

import math
import re
import unicodedata
from collections.abc import Collection
from datetime import datetime

from opencode_introspect.apps.opencode.values import RECENT_MILLIS
from opencode_introspect.model.times import millis

_PLAIN_NUMBER = re.compile(r"[-+]?\d{1,20}(\.\d{1,30})?([eE][-+]?\d{1,3})?")
_ZONE_NAME = re.compile(r" ?(?:UTC|GMT)$")
# Seconds, milliseconds, microseconds and nanoseconds: only one of them gives a recent time.
_UNITS_IN_A_MILLISECOND = (0.001, 1, 1000, 1_000_000)


def as_number(value: object) -> float | None:
    """Text with separators is refused: "1,234" is two different numbers in two countries."""
    if type(value) is str and (found := _PLAIN_NUMBER.fullmatch(_plain(value))):
        value = float(found[0]) if found[1] or found[2] else int(found[0])
    if type(value) is int or (type(value) is float and math.isfinite(value)):
        return value
    return None


def as_count(value: object) -> float | None:
    if type(value) is str and re.search(r"\.\d{3}\s*$", value):
        return None  # The point may mark thousands.
    number = as_number(value)
    return int(number) if number is not None and number % 1 == 0 else number


def as_time(value: object) -> int | None:
    """Unix milliseconds. A date without a time zone is refused."""
    if (number := as_number(value)) is None:
        date = _date(_plain(value)) if type(value) is str else None
        return millis(date) if date and date.tzinfo and millis(date) in RECENT_MILLIS else None
    for units in _UNITS_IN_A_MILLISECOND:
        if RECENT_MILLIS.start * units <= number < RECENT_MILLIS.stop * units:
            return round(number / units)
    return None


def as_flag(value: object) -> bool | None:
    spelling = _plain(str(value)).casefold() if isinstance(value, int | str) else ""
    return {"true": True, "1": True, "false": False, "0": False}.get(spelling)


def as_keyword(value: str, keywords: Collection[str]) -> str | None:
    spelling = _plain(value).strip(".").casefold()
    return next((keyword for keyword in keywords if keyword.casefold() == spelling), None)


def _date(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(_ZONE_NAME.sub("Z", text))
    except ValueError:
        return None


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip()
