"""SQLite's record format: a header that lists the columns' types, then their values."""

import struct
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

#: Headers are read up to this size, which is enough for about 100 columns.
MOST_HEADER_BYTES = 126
_FIXED = {0: ("n", 0), 7: ("f", 8), 8: ("i", 0), 9: ("i", 0), 5: ("i", 6), 6: ("i", 8)}
_FIXED |= {size: ("i", size) for size in range(1, 5)}
_CONSTANTS = {0: None, 8: 0, 9: 1}


class Header(NamedTuple):
    #: A letter for each column: null, integer, float, text or blob.
    signature: str
    types: tuple[int, ...]
    #: Where each value starts, and lastly where they end, counted from the header's end.
    bounds: tuple[int, ...]
    #: The size of the whole record.
    size: int


def varint(data: bytes, at: int) -> tuple[int, int]:
    """The number at `at`, and where it ends. Raises `IndexError` if the data ends first."""
    value = 0
    for place in range(at, at + 8):
        byte = data[place]
        if byte < 0x80:
            return value << 7 | byte, place + 1
        value = value << 7 | byte & 0x7F
    return value << 8 | data[at + 8], at + 9


@lru_cache(maxsize=32_768)
def header_of(listed: bytes) -> Header | None:
    """Parse the types in a header, which follow its size."""
    if not listed or listed[-1] & 0x80 or len(listed) > MOST_HEADER_BYTES:
        return None
    at, signature, types, bounds = 0, "", [], [0]
    while at < len(listed):
        code, at = varint(listed, at)
        if code in (10, 11):  # Reserved.
            return None
        letter, size = _FIXED[code] if code < 12 else ("bt"[code & 1], (code - 12) // 2)
        signature += letter
        types.append(code)
        bounds.append(bounds[-1] + size)
    return Header(signature, tuple(types), tuple(bounds), 1 + len(listed) + bounds[-1])


def headers_ending_at(
    page: bytes, end: int, key_sizes: range, most_blobs: int
) -> Iterator[tuple[int, Header]]:
    """Each way to read a header backwards from its end, shortest first, with where it starts.

    Its first column is text of one of `key_sizes`, all under 58 so that its type takes one byte.
    """
    for start in range(end - 1, max(end - MOST_HEADER_BYTES, 1) - 1, -1):
        byte = page[start]
        if byte & 0x81 == 1:
            if (byte - 13) // 2 in key_sizes and (header := header_of(page[start:end])):
                yield start, header
        elif byte < 0x80 and (byte >= 12 or page[start - 1] & 0x80):
            # Half of all other bytes read as a blob's type, so this soon ends a false trail.
            most_blobs -= 1
            if most_blobs < 0:
                return


def values_of(header: Header, data: bytes) -> list[Any]:
    """The columns that `data` holds whole. Text stays bytes, as it may be damaged."""
    values: list[Any] = []
    start, size = 0, len(data)
    for code, end in zip(header.types, header.bounds[1:], strict=True):
        if end > size:
            break
        if code >= 12:
            values.append(data[start:end])
        elif start == end:
            values.append(_CONSTANTS[code])
        elif code == 7:
            values.append(struct.unpack_from(">d", data, start)[0])
        else:
            values.append(int.from_bytes(data[start:end], signed=True))
        start = end
    return values
