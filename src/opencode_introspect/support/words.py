"""Times, amounts and counts as people say them."""

from datetime import UTC, datetime


def local(time: datetime) -> datetime:
    try:
        return time.astimezone()
    except (OSError, OverflowError):  # Windows has no local time for 1970.
        return time


def ago(time: datetime, now: datetime | None = None) -> str:
    now, then = local(now or datetime.now(UTC)), local(time)
    seconds, days = (now - then).total_seconds(), (now.date() - then.date()).days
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
    return f"{local(time):%Y-%m-%d %H:%M}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def money(dollars: float) -> str:
    return f"${dollars:.3f}" if 0 < dollars < 0.0095 else f"${dollars:,.2f}"


def count(number: int, thing: str, things: str = "") -> str:
    return f"{number:,} {thing if number == 1 else things or thing + 's'}"


def rounded(number: float) -> str:
    """A large count in few characters: 950, 12.3k, 4.1M."""
    for unit, size in (("B", 1e9), ("M", 1e6), ("k", 1e3)):
        if number >= size * 0.9995:
            return (
                f"{number / size:.3g}{unit}"
                if number < size * 999.5
                else f"{number / size:.0f}{unit}"
            )
    return f"{number:.0f}"


def file_size(size: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("KB", 1e3)):
        if size >= scale:
            return (
                f"{size / scale:.1f} {unit}" if size < 10 * scale else f"{size / scale:.0f} {unit}"
            )
    return f"{size:.0f} bytes"
