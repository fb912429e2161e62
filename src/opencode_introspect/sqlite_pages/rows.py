"""Parse SQLite's record format: a header with a type code for each column, then the values."""

import struct
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

MAX_VARINT_BYTES = 9
# In each byte of a varint, the high bit says that another byte follows. The rest is data.
_MORE_BIT = 0x80
_DATA_BITS = 0x7F

# This is enough for about 100 columns, and the header's own size then fits in one byte.
_MAX_HEADER_BYTES = 126

# Type codes. From `_EMPTY_BLOB` up, even codes are blobs and odd codes are text.
_NULL, _FLOAT, _ZERO, _ONE, _EMPTY_BLOB, _EMPTY_TEXT = 0, 7, 8, 9, 12, 13
_RESERVED_CODES = (10, 11)
#: For each type of a fixed size: its letter in `Header.column_types`, and its size in bytes.
_FIXED_TYPES = {
    _NULL: ("n", 0),
    1: ("i", 1),
    2: ("i", 2),
    3: ("i", 3),
    4: ("i", 4),
    5: ("i", 6),
    6: ("i", 8),
    _FLOAT: ("f", 8),
    _ZERO: ("i", 0),
    _ONE: ("i", 0),
}
_CONSTANTS = {_NULL: None, _ZERO: 0, _ONE: 1}


class Header(NamedTuple):
    """A record's parsed header."""

    #: A letter for each column's type: n(ull), i(nteger), f(loat), t(ext) or b(lob).
    column_types: str
    #: SQLite's type code for each column.
    types: tuple[int, ...]
    #: Column n is `values[bounds[n] : bounds[n + 1]]`, where `values` follows the header.
    bounds: tuple[int, ...]
    #: The size of the record, including its header.
    size: int

    @property
    def values_size(self) -> int:
        return self.bounds[-1]


def varint(data: bytes, offset: int) -> tuple[int, int]:
    """Read a variable-length integer. Return it, and the offset after it.

    Raise `IndexError` if the data ends first.
    """
    value = 0
    last = offset + MAX_VARINT_BYTES - 1
    for position in range(offset, last):
        byte = data[position]
        if byte < _MORE_BIT:
            return (value << 7) | byte, position + 1
        value = (value << 7) | (byte & _DATA_BITS)
    return (value << 8) | data[last], last + 1  # All eight bits of the ninth byte are data.


@lru_cache(maxsize=32_768)
def parse_header(type_bytes: bytes) -> Header | None:
    """Parse a header, given without the size that starts it. Return None if it is invalid."""
    if not type_bytes or type_bytes[-1] & _MORE_BIT or len(type_bytes) > _MAX_HEADER_BYTES:
        return None
    offset, column_types, types, bounds = 0, "", [], [0]
    while offset < len(type_bytes):
        code, offset = varint(type_bytes, offset)
        if code in _RESERVED_CODES:
            return None
        if code < _EMPTY_BLOB:
            letter, size = _FIXED_TYPES[code]
        elif code % 2:
            letter, size = "t", (code - _EMPTY_TEXT) // 2
        else:
            letter, size = "b", (code - _EMPTY_BLOB) // 2
        column_types += letter
        types.append(code)
        bounds.append(bounds[-1] + size)
    return Header(column_types, tuple(types), tuple(bounds), size=1 + len(type_bytes) + bounds[-1])


def headers_ending_at(
    page: bytes, end: int, key_sizes: range, max_blobs: int
) -> Iterator[tuple[int, Header]]:
    """Yield each possible header that ends at `end`, with its offset. The shortest is first.

    The first column must be text with a size in `key_sizes`. Those sizes must be under 58, so that
    the column's type code takes one byte.
    """
    blobs = 0
    for start in range(end - 1, max(end - _MAX_HEADER_BYTES, 1) - 1, -1):
        byte = page[start]
        if byte & _MORE_BIT:
            continue
        if byte % 2:
            text_size = (byte - _EMPTY_TEXT) // 2
            if text_size in key_sizes and (header := parse_header(page[start:end])):
                yield start, header
        elif byte >= _EMPTY_BLOB or page[start - 1] & _MORE_BIT:
            # About half of the bytes that are not a header look like a blob's type code.
            # So counting blobs soon ends a search in the wrong place.
            blobs += 1
            if blobs > max_blobs:
                return


def values_of(header: Header, data: bytes) -> list[Any]:
    """Decode the columns that `data` holds completely. Text stays bytes, as it may be damaged."""
    values: list[Any] = []
    start, size = 0, len(data)
    for code, end in zip(header.types, header.bounds[1:], strict=True):
        if end > size:
            break
        if code >= _EMPTY_BLOB:
            values.append(data[start:end])
        elif start == end:
            values.append(_CONSTANTS[code])
        elif code == _FLOAT:
            values.append(struct.unpack_from(">d", data, start)[0])
        else:
            values.append(int.from_bytes(data[start:end], signed=True))
        start = end
    return values
