"""Convert between UTC datetimes, which the model uses, and Unix milliseconds, which are stored."""

from datetime import UTC, datetime

EPOCH = datetime.fromtimestamp(0, UTC)
DAY_MILLIS = 86_400_000
# The year 3000, past which Windows cannot turn a time into local time.
_LAST_MILLIS = 32_503_680_000_000
# Windows knows the local offset from UTC only between these.
_FIRST_LOCAL_TIME, _LAST_LOCAL_TIME = datetime(1970, 1, 4), datetime(2999, 12, 28)


def datetime_or_none(value: object) -> datetime | None:
    """Convert Unix milliseconds to a datetime. Return None if the value is not a valid time."""
    if (type(value) is int or type(value) is float) and 0 <= value < _LAST_MILLIS:
        return datetime.fromtimestamp(value / 1000, UTC)
    return None


def datetime_or_epoch(value: object) -> datetime:
    """Convert like `datetime_or_none`, but return the start of 1970 for an invalid value."""
    return datetime_or_none(value) or EPOCH


def millis(time: datetime) -> int:
    """Convert a datetime to Unix milliseconds. One with no time zone is in local time."""
    if time.tzinfo is None:
        nearest = min(max(time, _FIRST_LOCAL_TIME), _LAST_LOCAL_TIME)
        time = time.replace(tzinfo=nearest.astimezone().tzinfo)
    return round(time.timestamp() * 1000)
