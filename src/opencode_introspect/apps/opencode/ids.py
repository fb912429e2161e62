"""Read the creation time from the id of a message, part, event or shell command."""

import re

#: An id keeps only the low bits of its time, which wrap round after this many milliseconds.
ID_PERIOD = 2**36
_ID_TIME = r"[a-z]+_([0-9a-f]{9})"


def made_at(record_id: str, *, not_before: int) -> int | None:
    """Return the first time from `not_before` on that fits an id, in Unix milliseconds."""
    match = re.match(_ID_TIME, record_id)
    return not_before + (int(match[1], 16) - not_before) % ID_PERIOD if match else None
