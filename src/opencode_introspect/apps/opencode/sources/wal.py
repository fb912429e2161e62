"""Name the sessions that a WAL touches, which spares scanning the database for changes.

While the database file itself is unchanged, each row that was written or deleted lay in a table
page that the WAL has: in one of the WAL's versions of that page, or in the file's.
"""

import re
from collections.abc import Callable

ID_BYTES = 30

_HEADER_BYTES = 32
_FRAME_HEADER_BYTES = 24
_TABLE_LEAF, _TABLE_INTERIOR = b"\x0d", b"\x05"


def sessions_in_wal(path: str, read_file: Callable[[int, int], bytes]) -> set[str] | None:
    """All that looks like a session id in those pages, or None if they do not tell enough.

    `read_file` gives bytes of the database by offset and length. A row has its session's id near
    its start, so the id is never in an overflow page.
    """
    try:
        with open(path, "rb") as file:  # SQLite holds no lock on this file that closing could drop.
            wal = file.read()
    except OSError:
        return None
    page_size, salts = int.from_bytes(wal[8:12]), wal[16:24]
    step = _FRAME_HEADER_BYTES + page_size
    leaves: list[bytes] = []
    kinds: dict[int, bytes] = {}
    for frame in range(_HEADER_BYTES, len(wal) - step + 1, step):
        if wal[frame + 8 : frame + 16] != salts:
            break  # What follows is from before the WAL was last restarted.
        number = int.from_bytes(wal[frame : frame + 4])
        versions = [wal[frame + _FRAME_HEADER_BYTES : frame + step]]
        if number not in kinds:
            versions.insert(0, read_file(max(number - 1, 0) * page_size, page_size))
        for page in versions:
            if kinds.get(number) == _TABLE_INTERIOR != page[:1]:
                return None  # Emptying a whole table frees its leaves without writing them.
            kinds[number] = page[:1]
            if page[:1] == _TABLE_LEAF:
                leaves.append(page)
    # A lookahead, as ids stand end to end and a shorter one must not swallow the next one's start.
    found = re.findall(rb"(?s)ses_(?=(.{26}))", b"".join(leaves) + bytes(ID_BYTES))
    return {"ses_" + tail.decode("latin-1") for tail in set(found)} if kinds else None
