"""The short names that commands print and accept."""

SHORT_ID_LENGTH = 8


def short_id(full_id: str) -> str:
    """The end of an id, which is its random part."""
    return full_id[-SHORT_ID_LENGTH:]


def handle(session_short_id: str, place_id: str | None) -> str:
    """Name a message or part so that `show` opens it."""
    return f"{session_short_id}:{short_id(place_id)}" if place_id else session_short_id
