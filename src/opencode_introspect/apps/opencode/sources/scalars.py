"""Read a time, a number, a flag or a keyword that another tool wrote in a different form.

Each function returns the value as OpenCode writes it, or None unless it has exactly one meaning.
"""

import math
import re
import unicodedata
from collections.abc import Collection
from datetime import datetime

from opencode_introspect.apps.opencode.values import RECENT_MILLIS
from opencode_introspect.model.times import millis

_PLAIN_NUMBER = re.compile(r"[-+]?\d{1,20}(?P<fraction>\.\d{1,30})?(?P<exponent>[eE][-+]?\d{1,3})?")
_UTC_NAME = re.compile(r" ?(?:UTC|GMT)$")
# Seconds, milliseconds, microseconds and nanoseconds: only one of them gives a recent time.
_UNITS_IN_A_MILLISECOND = (0.001, 1, 1000, 1_000_000)
_FLAGS = {"true": True, "1": True, "false": False, "0": False}


def as_number(value: object) -> float | None:
    """Read a finite number. "1,234" is refused, since its meaning depends on the country."""
    if type(value) is str and (match := _PLAIN_NUMBER.fullmatch(_normalized(value))):
        value = float(match[0]) if match["fraction"] or match["exponent"] else int(match[0])
    if type(value) is int or (type(value) is float and math.isfinite(value)):
        return value
    return None


def as_count(value: object) -> float | None:
    """Read a number, as an `int` if whole. "1.234" is refused: the point may mark thousands."""
    if type(value) is str and re.search(r"\.\d{3}\s*$", value):
        return None
    number = as_number(value)
    return int(number) if number is not None and number % 1 == 0 else number


def as_time(value: object) -> int | None:
    """Read a Unix time in any unit, or an ISO date with a time zone, as Unix milliseconds."""
    number = as_number(value)
    if number is None:
        return _iso_time(value) if type(value) is str else None
    for units in _UNITS_IN_A_MILLISECOND:
        if RECENT_MILLIS.start * units <= number < RECENT_MILLIS.stop * units:
            return round(number / units)
    return None


def as_flag(value: object) -> bool | None:
    """Read true or false, also as text or as 1 or 0."""
    if not isinstance(value, int | str):
        return None
    return _FLAGS.get(_normalized(str(value)).casefold())


def as_keyword(value: str, keywords: Collection[str]) -> str | None:
    """Find the keyword that differs from `value` only in case, spaces or dots around it."""
    normalized = _normalized(value).strip(".").casefold()
    return next((keyword for keyword in keywords if keyword.casefold() == normalized), None)


def _iso_time(text: str) -> int | None:
    try:
        date = datetime.fromisoformat(_UTC_NAME.sub("Z", _normalized(text)))
    except ValueError:
        return None
    return millis(date) if date.tzinfo and millis(date) in RECENT_MILLIS else None


def _normalized(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip()
