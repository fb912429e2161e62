"""Format times, amounts and counts for people to read."""

from datetime import UTC, datetime


def local(time: datetime) -> datetime:
    """Convert a time to the local time zone."""
    try:
        return time.astimezone()
    except (OSError, OverflowError):  # Windows has no local time for 1970.
        return time


def ago(time: datetime, now: datetime | None = None) -> str:
    """Format a past time as "5 min ago" or "yesterday", or as a date after a week."""
    now, then = local(now or datetime.now(UTC)), local(time)
    seconds = (now - then).total_seconds()
    days = (now.date() - then.date()).days
    if 0 <= seconds < 60:
        return "just now"
    if 0 <= seconds < 3600:
        return f"{seconds // 60:.0f} min ago"
    if seconds >= 0 and days == 0:
        return f"{seconds // 3600:.0f} h ago"
    if days == 1:
        return "yesterday"
    return f"{days} days ago" if 1 < days < 7 else f"{then:%Y-%m-%d}"


def clock(time: datetime) -> str:
    """Format a time as a local date and time: "2026-03-01 14:05"."""
    return f"{local(time):%Y-%m-%d %H:%M}"


def duration(seconds: float) -> str:
    """Format a duration: "2.5 s", "12 min", "1 h 5 min"."""
    if seconds < 60:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def money(dollars: float) -> str:
    """Format dollars with two decimals, or three for less than a cent."""
    return f"${dollars:.3f}" if 0 < dollars < 0.0095 else f"${dollars:,.2f}"


def count(number: int, thing: str, things: str = "") -> str:
    """Format a count with its noun: "1 file", "2,000 files". `things` is an irregular plural."""
    plural = things or f"{thing}s"
    return f"{number:,} {thing if number == 1 else plural}"


def rounded(number: float) -> str:
    """Format a large count in few characters: "950", "12.3k", "4.1M"."""
    for unit, scale in (("B", 1e9), ("M", 1e6), ("k", 1e3)):
        if number >= scale * 999.5:  # Three significant digits would give "1e+03".
            return f"{number / scale:.0f}{unit}"
        if number >= scale * 0.9995:  # This rounds up to 1 of the unit.
            return f"{number / scale:.3g}{unit}"
    return f"{number:.0f}"


def file_size(size: float) -> str:
    """Format a number of bytes: "512 bytes", "1.5 MB", "20 GB"."""
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("KB", 1e3)):
        if size >= scale:
            decimals = 1 if size < 10 * scale else 0
            return f"{size / scale:.{decimals}f} {unit}"
    return f"{size:.0f} bytes"
