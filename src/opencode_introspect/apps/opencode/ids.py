"""When a message, part, event or shell command was made, which its id tells."""

import re

#: An id keeps only the low bits of its time, which wrap round after this many milliseconds.
ID_PERIOD = 2**36
_ID_TIME = r"[a-z]+_([0-9a-f]{9})"


def made_at(id_: str, *, not_before: int) -> int | None:
    """The first time from `not_before` on that fits an id, in Unix milliseconds."""
    found = re.match(_ID_TIME, id_)
    return not_before + (int(found[1], 16) - not_before) % ID_PERIOD if found else None
