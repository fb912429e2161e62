"""The short names that commands print and accept."""

SHORT_ID_LENGTH = 8


def short_id(full_id: str) -> str:
    """Return the end of an id, which is its random part."""
    return full_id[-SHORT_ID_LENGTH:]


def handle(session_short_id: str, item_id: str | None) -> str:
    """Return the name with which `show` opens a message or part, or else the session."""
    return f"{session_short_id}:{short_id(item_id)}" if item_id else session_short_id
