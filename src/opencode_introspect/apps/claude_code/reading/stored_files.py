"""Put a session's files together again from the archive."""

from collections.abc import Iterable
from typing import NamedTuple

from opencode_introspect.apps.claude_code import kinds
from opencode_introspect.apps.claude_code.reading.description import place_of
from opencode_introspect.model.records import Record, Stored


class StoredFile(NamedTuple):
    #: Its path from the root folder, with `/`. It comes from an archive, so check it before use.
    path: str
    #: `kinds.TRANSCRIPT`, `kinds.HELPER_CALLS` or `kinds.FILE`.
    kind: str
    content: bytes


def stored_files(stored: Stored) -> list[StoredFile]:
    """Return each of a session's files, byte for byte as it was last read. The transcript is first.

    The files are those of the place where the session last was, and those that have left it since
    they were archived. An inline subagent has none, because its parent's transcript holds it.
    """
    place = place_of(stored)
    records = [r for r in stored.records if not r.superseded]
    records.sort(key=lambda r: (place is not None and r.source == place.source, not r.vanished))
    pieces: dict[tuple[str, str], dict[str, list[Record]]] = {}
    whole: dict[str, StoredFile] = {}
    for record in records:
        if record.kind == kinds.FILE:
            path = _in_place(record.key, place)
            whole[path] = StoredFile(path, kinds.FILE, record.body)
        elif record.kind in (kinds.TRANSCRIPT, kinds.HELPER_CALLS):
            # All transcripts of a session are copies of one file, whatever their names.
            is_own = record.kind == kinds.TRANSCRIPT and place
            path = place.key if is_own and place else _in_place(record.key, place)
            copy = f"{record.source} {record.key} {record.vanished}"
            pieces.setdefault((record.kind, path), {}).setdefault(copy, []).append(record)
    files = []
    for (kind, path), copies in sorted(pieces.items(), key=lambda i: i[0][0] != kinds.TRANSCRIPT):
        best = max(
            reversed(copies.values()), key=lambda copy: not copy[0].vanished and copy[0].key == path
        )
        files.append(StoredFile(path, kind, join_pieces(best)))
    return [*files, *whole.values()]


def _in_place(path: str, place: Record | None) -> str:
    """Change the project folder in a path to the one where the session last was."""
    top, _, rest = path.partition("/")
    if top != "projects" or place is None:
        return path
    return "/".join([*place.key.split("/")[:2], rest.partition("/")[2]])


def join_pieces(pieces: Iterable[Record]) -> bytes:
    """Join a file's pieces, and put its repeated lines back. See `sources/pieces.py`."""
    content = bytearray()
    is_whole = True
    for piece in sorted(pieces, key=lambda piece: piece.columns["offset"]):
        # After a lost piece the offsets are wrong. The repeated lines only log requests.
        is_whole = is_whole and piece.columns["offset"] == len(content)
        done = 0
        for position, *copies in piece.columns["repeats"] if is_whole else ():
            content += piece.body[done:position]
            done = position
            for offset, length in zip(copies[::2], copies[1::2], strict=True):
                content += content[offset : offset + length]
        content += piece.body[done:]
    return bytes(content)
