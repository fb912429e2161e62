"""Private keys, also where lines are numbered, escaped or part of a diff, or one end is cut off."""

import re
from collections.abc import Iterator
from itertools import pairwise

from opencode_introspect.secrets.results import Secret

RULE = "private-key"
_MARKER = re.compile(rb"PRIVATE KEY(?: BLOCK)? ?-----?")
_OPENS = re.compile(rb"---- ?(?:(BEGIN)|END) [A-Z0-9 ]*$")
_LINE = re.compile(rb"[A-Za-z0-9+/=]{40,}")
_REST = re.compile(rb"(?:[^A-Za-z]|\\[nr]){1,12}?[A-Za-z0-9+/=]{8,}(?![ A-Za-z0-9+/=])")
# What may stand between two lines of a key, such as a file name and a line number; and what may
# stand between a marker and the nearest whole line, such as the headers of an encrypted key.
_LINE_GAP, _MARKER_GAP = 120, 240


def find(data: bytes) -> Iterator[Secret]:
    markers = [(0, 0, "")]
    for found in _MARKER.finditer(data):
        if word := _OPENS.search(data, max(found.start() - 40, markers[-1][1]), found.start()):
            markers.append((word.start(), found.end(), "begin" if word[1] else "end"))
    markers.append((len(data), len(data), ""))
    for (_, start, before), (end, _, after) in pairwise(markers):
        if before == "begin" or after == "end":
            for first, last in _bodies(data, start, end):
                if after == "end" and end - last <= _MARKER_GAP:
                    short_line = data[last:end].rstrip(b"-+ \t\r\n")
                    yield Secret(first, last + len(short_line), RULE)
                elif before == "begin" and first - start <= _MARKER_GAP:
                    cut_line = _REST.match(data, last, end)
                    yield Secret(first, cut_line.end() if cut_line else last, RULE)


def _bodies(data: bytes, start: int, end: int) -> list[tuple[int, int]]:
    """The runs of base64 lines."""
    bodies: list[tuple[int, int]] = []
    for line in _LINE.finditer(data, start, end):
        joins = bodies and line.start() - bodies[-1][1] <= _LINE_GAP
        bodies.append((bodies.pop()[0] if joins else line.start(), line.end()))
    return bodies


def lines(key: bytes) -> list[bytes]:
    """The base64 lines of a key that `find` found."""
    return _LINE.findall(key.replace(rb"\n", b"\n"))
