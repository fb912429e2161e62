"""Put a session's files together again from the archive."""

from collections import defaultdict
from collections.abc import Iterable
from math import inf
from typing import NamedTuple

from opencode_introspect.apps.claude_code import kinds
from opencode_introspect.apps.claude_code.reading.description import place_of
from opencode_introspect.apps.claude_code.sources import layout
from opencode_introspect.apps.claude_code.sources.repeated_lines import ArchivedPiece, expand
from opencode_introspect.model.records import Record, Stored


class StoredFile(NamedTuple):
    #: Its path from the root folder, with `/`. It comes from an archive, so check it before use.
    path: str
    #: `kinds.TRANSCRIPT`, `kinds.HELPER_CALLS` or `kinds.FILE`.
    kind: str
    content: bytes


def stored_files(stored: Stored) -> list[StoredFile]:
    """Return each of a session's files, byte for byte as it was last read. The transcript is first.

    The paths are those of the place where the session last was. A file that has since been deleted
    is included. An inline subagent has no files, because its parent's transcript holds it.
    """
    place = place_of(stored)
    copies_by_path = defaultdict(list)
    for copy in _file_copies(stored.records):
        copies_by_path[_path_at(place, copy[0])].append(copy)
    files = []
    for path, copies in copies_by_path.items():
        records = max(copies, key=lambda copy: _rank(copy[0], path, place))
        kind = records[0].kind
        content = records[-1].body if kind == kinds.FILE else _join_pieces(records)
        files.append(StoredFile(path, kind, content))
    return sorted(files, key=lambda file: kinds.OF_FILES.index(file.kind))


def _file_copies(records: Iterable[Record]) -> Iterable[list[Record]]:
    """Group the records by the file that had them. Pieces that left it together are a copy too."""
    copies = defaultdict(list)
    for record in records:
        if record.kind in kinds.OF_FILES and not record.superseded:
            copies[record.source, record.key, record.vanished].append(record)
    return copies.values()


def _path_at(place: Record | None, record: Record) -> str:
    """Return the path that a record's file has in the project folder where the session last was."""
    top, _, below_top = record.key.partition("/")
    if place is None or top != layout.PROJECTS:
        return record.key
    if record.kind == kinds.TRANSCRIPT:  # All of these are copies of one file, under any name.
        return place.key
    project_folder = place.key.split("/")[1]
    return f"{top}/{project_folder}/{below_top.partition('/')[2]}"


def _rank(record: Record, path: str, place: Record | None) -> tuple[bool, float, bool]:
    """Prefer the copy from the session's last source, then the latest, then the one at `path`."""
    is_of_last_source = place is not None and record.source == place.source
    return is_of_last_source, record.vanished or inf, record.key == path


def _join_pieces(records: Iterable[Record]) -> bytes:
    """Join a file's pieces, and put its repeated lines back."""
    pieces = sorted(map(ArchivedPiece.of, records), key=lambda piece: piece.offset)
    before_gap = []
    end = 0
    for piece in pieces:
        if piece.offset != end:
            break
        before_gap.append(piece)
        end += piece.length
    # After a gap, the offsets of the repeated lines are wrong. Those lines only log requests.
    after_gap = [piece.read() for piece in pieces[len(before_gap) :]]
    return b"".join([*expand(before_gap), *after_gap])
