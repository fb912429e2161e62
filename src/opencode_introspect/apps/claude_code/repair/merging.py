"""Combine two versions of a transcript, so that no turn of either is lost."""

from collections.abc import Iterator
from itertools import islice

from opencode_introspect.apps.claude_code.doctor.outline import Outline
from opencode_introspect.apps.claude_code.repair.content import Content, line_key
from opencode_introspect.support.json_values import label, obj, parsed


def lacks_history(newer: Outline, older: Outline) -> bool:
    """Tell whether a transcript has lost history that an older version of it has.

    Claude Code itself removes a reply whose stream broke, and then writes another. That is no loss.
    """
    lost = [
        link
        for link in older.links.values()
        if link.uuid not in newer.links and link.uuid not in older.stubs
    ]
    if not lost:
        return False
    has_new_records = not newer.links.keys() <= older.links.keys()
    parents = {link.parent for link in newer.links.values()}
    return not has_new_records or any(link.type == "user" or link.uuid in parents for link in lost)


def completed(newer: Content, older: Content) -> Content:
    """Return `newer` with the history that only `older` has. A record's newer form is kept."""
    if newer.starts_with(older):
        return newer
    if not lacks_history(Outline(newer.lines()), Outline(older.lines())):
        return newer
    if older.starts_with(newer):
        return older
    in_newer, in_older = set(_keys(newer)), set(_keys(older))
    edited = {_uuid(line) for line in newer.lines() if line_key(line) not in in_older} - {None}

    def kept() -> Iterator[bytes]:
        for line in older.lines():
            if line_key(line) in in_newer or _uuid(line) not in edited:
                yield line

    return joined(Content(kept), newer)


def joined(first: Content, second: Content) -> Content:
    """Return all lines of `first`, and then those of `second` that add anything."""
    first_keys = list(_keys(first))
    shared = 0
    for first_key, second_key in zip(first_keys, _keys(second), strict=False):
        if first_key != second_key:
            break
        shared += 1
    known = set(first_keys)

    def lines() -> Iterator[bytes]:
        yield from map(_with_line_break, first.lines())
        for line in islice(second.lines(), shared, None):
            # A line without a uuid is a setting, such as the title, of which the last one counts.
            if line_key(line) not in known or not _uuid(line):
                yield _with_line_break(line)

    return Content(lines)


def _keys(content: Content) -> Iterator[bytes]:
    return map(line_key, content.lines())


def _with_line_break(line: bytes) -> bytes:
    return line if line.endswith(b"\n") else line + b"\n"


def _uuid(line: bytes) -> str | None:
    return label(obj(parsed(line)).get("uuid"))
