"""Find the sessions that a write-ahead log (WAL) touches, to avoid scanning the whole database.

SQLite appends each changed page to the WAL. So while the database file itself is unchanged, every
written or deleted row is in a page that the WAL names: in one of the WAL's versions of that page,
or in the file's version.
"""

import re
from collections.abc import Callable

_ID_PREFIX = "ses_"
_ID_LENGTH = 30
# A lookahead, since ids stand end to end and a short one must not hide the start of the next.
_ID_ENDING = rb"(?s)ses_(?=(.{26}))"

_HEADER_BYTES = 32
_FRAME_HEADER_BYTES = 24
# The first byte of a page gives its type.
_TABLE_LEAF = b"\x0d"
_TABLE_INTERIOR = b"\x05"


def can_find(session_id: str) -> bool:
    """Return whether an id has the form that `sessions_in_wal` looks for."""
    return len(session_id) == _ID_LENGTH and session_id.startswith(_ID_PREFIX)


def sessions_in_wal(path: str, read_database: Callable[[int, int], bytes]) -> set[str] | None:
    """Return the possible session ids in the changed pages, or None if some may be missed.

    `read_database` takes an offset and a length. A row has its session's id near its start, so
    overflow pages need no search.
    """
    try:
        with open(path, "rb") as file:  # SQLite holds no lock on this file that closing could drop.
            wal = file.read()
    except OSError:
        return None
    page_size = int.from_bytes(wal[8:12])
    salts = wal[16:24]
    frame_size = _FRAME_HEADER_BYTES + page_size
    leaves: list[bytes] = []
    page_types: dict[int, bytes] = {}
    for frame in range(_HEADER_BYTES, len(wal) - frame_size + 1, frame_size):
        if wal[frame + 8 : frame + 16] != salts:
            break  # The rest is from before the WAL was last restarted.
        page_number = int.from_bytes(wal[frame : frame + 4])
        versions = [wal[frame + _FRAME_HEADER_BYTES : frame + frame_size]]
        if page_number not in page_types:
            versions.insert(0, read_database(max(page_number - 1, 0) * page_size, page_size))
        for page in versions:
            page_type = page[:1]
            if page_types.get(page_number) == _TABLE_INTERIOR and page_type != _TABLE_INTERIOR:
                return None  # Emptying a whole table frees its leaves without writing them.
            page_types[page_number] = page_type
            if page_type == _TABLE_LEAF:
                leaves.append(page)
    if not page_types:
        return None
    endings = re.findall(_ID_ENDING, b"".join(leaves) + bytes(_ID_LENGTH))
    return {_ID_PREFIX + ending.decode("latin-1") for ending in set(endings)}
