"""Find private keys, even with line numbers, escapes or a diff's signs, or with one end cut off."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from opencode_introspect.secrets.results import Secret

RULE = "private-key"
_MARKER = re.compile(rb"PRIVATE KEY(?: BLOCK)? ?-----?")
_MARKER_START = re.compile(rb"---- ?(?:(BEGIN)|END) [A-Z0-9 ]*$")
_BASE64_LINE = re.compile(rb"[A-Za-z0-9+/=]{40,}")
_CUT_LINE = re.compile(rb"(?:[^A-Za-z]|\\[nr]){1,12}?[A-Za-z0-9+/=]{8,}(?![ A-Za-z0-9+/=])")
# The most bytes between two lines of a key. A file name and a line number may be there.
_LINE_GAP = 120
# The most bytes between a marker and the nearest full line. An encrypted key has headers there.
_MARKER_GAP = 240


class _Marker(NamedTuple):
    """A line such as `-----BEGIN PRIVATE KEY-----`, or one end of the data."""

    start: int
    end: int
    kind: Literal["begin", "end", "edge"]


def find(data: bytes) -> Iterator[Secret]:
    """Yield each block of base64 lines that follows a BEGIN marker or precedes an END marker."""
    for before, after in pairwise(_markers(data)):
        if before.kind != "begin" and after.kind != "end":
            continue
        for start, end in _base64_blocks(data, before.end, after.start):
            if after.kind == "end" and after.start - end <= _MARKER_GAP:
                short_last_line = data[end : after.start].rstrip(b"-+ \t\r\n")
                yield Secret(start, end + len(short_last_line), RULE)
            elif before.kind == "begin" and start - before.end <= _MARKER_GAP:
                cut_line = _CUT_LINE.match(data, end, after.start)
                yield Secret(start, cut_line.end() if cut_line else end, RULE)


def _markers(data: bytes) -> list[_Marker]:
    markers = [_Marker(0, 0, "edge")]
    for ending in _MARKER.finditer(data):
        earliest_start = max(ending.start() - 40, markers[-1].end)
        if opening := _MARKER_START.search(data, earliest_start, ending.start()):
            markers.append(_Marker(opening.start(), ending.end(), "begin" if opening[1] else "end"))
    return [*markers, _Marker(len(data), len(data), "edge")]


def _base64_blocks(data: bytes, start: int, end: int) -> list[tuple[int, int]]:
    """Return the start and end of each series of base64 lines."""
    blocks: list[tuple[int, int]] = []
    for line in _BASE64_LINE.finditer(data, start, end):
        if blocks and line.start() - blocks[-1][1] <= _LINE_GAP:
            blocks[-1] = (blocks[-1][0], line.end())
        else:
            blocks.append(line.span())
    return blocks


def lines(key: bytes) -> list[bytes]:
    """Return the base64 lines of a key that `find` found."""
    return _BASE64_LINE.findall(key.replace(rb"\n", b"\n"))
