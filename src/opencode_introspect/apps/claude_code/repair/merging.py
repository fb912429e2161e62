"""Combine two versions of a transcript, so that no turn of either is lost."""

from io import BytesIO

from opencode_introspect.apps.claude_code.doctor.outline import Outline, read_outline
from opencode_introspect.support.json_values import label, obj, parsed


def lacks_history(newer: Outline, older: Outline) -> bool:
    """Tell whether a transcript has lost something that matters of an older version.

    Claude Code itself removes a reply whose stream broke, and then writes another. That is no loss.
    """
    lost = [
        link
        for link in older.links.values()
        if link.uuid not in newer.links and link.uuid not in older.stubs
    ]
    if not lost:
        return False
    has_gone_on = not newer.links.keys() <= older.links.keys()
    parents = {link.parent for link in newer.links.values()}
    return not has_gone_on or any(link.type == "user" or link.uuid in parents for link in lost)


def completed(newer: bytes, older: bytes) -> bytes:
    """Return `newer` with the history that only `older` has. A record's newer form is kept."""
    if newer.startswith(older) or not lacks_history(read_outline(newer), read_outline(older)):
        return newer
    if older.startswith(newer):
        return older
    newer_lines, older_lines = set(_lines(newer)), _lines(older)
    edited = set(map(_uuid, newer_lines.difference(older_lines))) - {None}
    kept = (line for line in older_lines if line in newer_lines or _uuid(line) not in edited)
    return joined(b"".join(kept), newer)


def joined(first: bytes, second: bytes) -> bytes:
    """Return all lines of `first`, and then those of `second` that add anything."""
    first_lines, second_lines = _lines(first), _lines(second)
    pairs = enumerate(zip(first_lines, second_lines, strict=False))
    shared = next((n for n, (a, b) in pairs if a != b), min(len(first_lines), len(second_lines)))
    known = set(first_lines)
    # A line without a uuid is a setting, such as the title, of which the last one counts.
    added = (line for line in second_lines[shared:] if line not in known or not _uuid(line))
    return b"".join([*first_lines, *added])


def _lines(content: bytes) -> list[bytes]:
    """Split into lines that all end with a line break."""
    return [line if line.endswith(b"\n") else line + b"\n" for line in BytesIO(content)]


def _uuid(line: bytes) -> str | None:
    return label(obj(parsed(line)).get("uuid"))
