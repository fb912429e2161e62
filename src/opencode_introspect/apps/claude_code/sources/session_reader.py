"""Read what is new in one session's files, as records. Only the paths named here are opened."""

import os
import re
from collections.abc import Iterator, Mapping
from hashlib import sha256
from itertools import groupby
from operator import attrgetter
from typing import Any, BinaryIO, NamedTuple
from zlib import crc32

from opencode_introspect.apps.claude_code import kinds
from opencode_introspect.apps.claude_code.sources import layout, old_versions, peeking, pieces
from opencode_introspect.apps.claude_code.sources.contents import FolderContents
from opencode_introspect.apps.claude_code.sources.sessions import (
    FoundSession,
    SessionFile,
    description_of,
)
from opencode_introspect.apps.record_files import read_file
from opencode_introspect.model.records import HEAD, Record
from opencode_introspect.model.sources import SessionReading
from opencode_introspect.support import jsonio
from opencode_introspect.support.file_stamps import file_stamp
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.json_values import label

#: A larger session is handed to the archive in several readings.
_READING_BYTES = 32_000_000
# A path in a session is untrusted. So only the file's name is taken, and looked up in the store.
_SPILL_NAME = rb"tool-results(?:/|\\\\)([\w.-]+\.\w+)"


class _PieceStamp(NamedTuple):
    """A piece's stamp. It has all that a later reading needs to go on after the piece."""

    path: str
    offset: int
    length: int
    checksum: int
    #: A checksum of its `repeats`, which change if an earlier piece does.
    repeats: int
    originals: list[tuple[int, int]]
    spill_files: list[str]


class SessionReader:
    """Reads a session once."""

    def __init__(
        self, session: FoundSession, folder: FolderContents, known: Mapping[str, str]
    ) -> None:
        """`known` has the stamp of each group that the archive has."""
        self._session, self._folder, self._known = session, folder, known
        self._stamps: dict[str, str] = {}
        self._problems: list[str] = []
        self._spill_files: set[str] = set()
        self._groups = groupby(self._all_records(), attrgetter("group"))

    def read(self) -> SessionReading:
        """Read the next part of the session."""
        records: list[Record] = []
        size, read_more = 0, None
        for _, group in self._groups:
            for record in group:
                records.append(record)
                size += len(record.body)
            if size > _READING_BYTES:
                read_more = self.read
                break
        problems = tuple(self._problems)
        return SessionReading(self._stamps, records, problems, read_more, self._session.parent_id)

    def _all_records(self) -> Iterator[Record]:
        self._stamps[HEAD] = self._session.fingerprint
        yield from self.head()
        if self._session.inline_start:
            yield from self._inline_subagent()
            return
        yield from self._facts_from_other_transcripts()
        for file in sorted(self._session.files, key=lambda file: file.kind != kinds.TRANSCRIPT):
            try:
                in_root = self._folder.root is not None
                with peeking.open_transcript(file.path, in_root=in_root) as opened:
                    yield from self._new_pieces(file, opened)
            except OSError as error:  # If it was deleted just now, the next survey will tell.
                self._problems.append(f"Cannot read {tilde(file.path)}: {error.strerror}.")
        for key, path in self._other_files():
            if key not in self._spill_files:
                group, stamp = f"file {key}", file_stamp(path)
                self._stamps[group] = stamp
                if self._known.get(group) != stamp:
                    yield from self._whole_file(group, key, path)

    def head(self) -> Iterator[Record]:
        """Yield the records that say where the session is, and the small files that describe it."""
        session = self._session
        for file in session.transcripts or session.files[:1]:
            yield self._place(file)
            if not session.parent_id:
                key, folder = self._own_folder(file)
                title = layout.TITLE_FILE
                yield from self._whole_file(HEAD, f"{key}/{title}", os.path.join(folder, title))
            elif not session.inline_start:
                key, path = description_of(file.key), description_of(file.path)
                yield from self._whole_file(HEAD, key, path)

    def _facts_from_other_transcripts(self) -> Iterator[Record]:
        for leaf, line in self._folder.summaries.of(self._session).items():
            yield self._record(HEAD, kinds.SUMMARY, leaf, body=line)
        if self._session.parent_id:
            start = peeking.start_of(self._session.files[0].path)
            yield from self._task(start.partition(b"\n")[0])

    def _place(self, file: SessionFile) -> Record:
        columns = {
            "parent": self._session.parent_id,
            "in_root": self._folder.root is not None,
            "modified": file.modified // 1_000_000,
        }
        return self._record(HEAD, kinds.PLACE, file.key, columns=columns)

    def _task(self, first_line: bytes) -> Iterator[Record]:
        parent = self._folder.sessions.get(self._session.parent_id or "")
        if arguments := old_versions.task_arguments(self._session, parent, first_line):
            yield self._record(HEAD, kinds.TASK, "", body=jsonio.dumps(arguments))

    def _inline_subagent(self) -> Iterator[Record]:
        start = str(self._session.inline_start)
        for file in self._session.transcripts:
            if lines := old_versions.inline_lines(file.path).get(start):
                self._stamps[start] = str(sum(map(len, lines)))
                yield from self._task(lines[0])
                if self._known.get(start) != self._stamps[start]:
                    yield self._record(start, kinds.INLINE, file.key, body=b"".join(lines))
                return

    def _new_pieces(self, file: SessionFile, opened: BinaryIO) -> Iterator[Record]:
        """Yield a file's changed pieces. If it only grew, start at its last known piece."""
        key = file.key
        unchanged = self._unchanged_pieces(key, opened)
        originals: dict[int, int] = {}
        offset = 0
        for group, stamp in unchanged.items():
            self._stamps[group] = self._known[group]
            self._spill_files.update(stamp.spill_files)
            originals.update(stamp.originals)
            offset = stamp.offset + stamp.length

        is_subagent = file.kind != kinds.TRANSCRIPT or bool(self._session.parent_id)
        for piece in pieces.cut(opened, offset, originals, is_subagent=is_subagent):
            group, spill_files = self._new_group(piece), self._spill_files_in(piece, file)
            stamp = _PieceStamp(
                path=key,
                offset=piece.offset,
                length=piece.length,
                checksum=piece.checksum,
                repeats=crc32(repr(piece.repeats).encode()),
                originals=piece.originals,
                spill_files=list(spill_files),
            )
            self._stamps[group] = jsonio.dumps(list(stamp)).decode()
            self._spill_files.update(spill_files)
            if self._stamps[group] != self._known.get(group):
                for spill_key, path in spill_files.items():
                    yield from self._whole_file(group, spill_key, path)
                columns = {"offset": piece.offset, "repeats": piece.repeats}
                yield self._record(group, file.kind, key, columns=columns, body=piece.body)

    def _unchanged_pieces(self, key: str, opened: BinaryIO) -> dict[str, _PieceStamp]:
        """Return a file's known pieces except the last, or none if the file was rewritten.

        Only the last piece is compared. Any change in the length of earlier text would move it.
        """
        stamps = {
            group: _PieceStamp(*jsonio.loads(stamp.encode()))
            for group, stamp in self._known.items()
            if stamp.startswith("[")
        }
        own = [(group, stamp) for group, stamp in stamps.items() if stamp.path == key]
        own.sort(key=lambda item: item[1].offset)
        end = 0
        for _, stamp in own:
            if stamp.offset != end:  # The archive has lost a piece.
                return {}
            end += stamp.length
        if len(own) < 2:
            return {}
        last = own[-1][1]
        opened.seek(last.offset)
        return dict(own[:-1]) if crc32(opened.read(last.length)) == last.checksum else {}

    def _new_group(self, piece: pieces.Piece) -> str:
        """Name a piece by its first line, so that every copy of it joins the same group."""
        first_line = piece.body[: piece.body.find(b"\n") + 1] or piece.body
        group = sha256(first_line.strip()).hexdigest()[:16]
        while group in self._stamps:
            group = sha256(group.encode()).hexdigest()[:16]
        return group

    def _spill_files_in(self, piece: pieces.Piece, file: SessionFile) -> dict[str, str]:
        """Return the path of each spill file that a piece names and that exists, by its key."""
        key, folder = self._own_folder(file)
        folder = os.path.join(folder, layout.SPILL_FOLDER)
        if not _is_real_folder(folder):
            return {}
        names = dict.fromkeys(name.decode() for name in re.findall(_SPILL_NAME, piece.body))
        paths = {f"{key}/{layout.SPILL_FOLDER}/{n}": os.path.join(folder, n) for n in names}
        return {key: path for key, path in paths.items() if os.path.exists(path)}

    def _other_files(self) -> Iterator[tuple[str, str]]:
        """Yield the key and the path of each file of the session that is not read as lines."""
        session, root = self._session, self._folder.root
        if session.parent_id:
            return
        for key, folder in dict.fromkeys(map(self._own_folder, session.files)):
            spill_folder = os.path.join(folder, layout.SPILL_FOLDER)
            yield from _files_in(f"{key}/{layout.SPILL_FOLDER}", spill_folder)
        if root is not None:
            for name in layout.SESSION_FOLDERS:
                yield from _files_in(f"{name}/{session.id}", os.path.join(root, name, session.id))
            for name in self._folder.todo_files.get(session.id, ()):
                yield f"{layout.TODOS}/{name}", os.path.join(root, layout.TODOS, name)

    def _own_folder(self, file: SessionFile) -> tuple[str, str]:
        """Return the key and the path of the folder that the session shares with its subagents."""
        folder = file._replace(name=self._session.parent_id or self._session.id)
        return folder.key, folder.path

    def _whole_file(self, group: str, key: str, path: str) -> Iterator[Record]:
        if (body := read_file(path, self._problems)) is not None:
            yield self._record(group, kinds.FILE, key, body=body)

    def _record(
        self,
        group: str,
        kind: str,
        key: str,
        *,
        columns: dict[str, Any] | None = None,
        body: bytes = b"",
    ) -> Record:
        return Record(group, kind, key, columns or {}, body, self._folder.source)


def _is_real_folder(path: str) -> bool:
    """Tell whether a path is a folder, and neither it nor its parent a link."""
    return os.path.isdir(path) and not any(map(os.path.islink, (path, os.path.dirname(path))))


def _files_in(key: str, folder: str) -> Iterator[tuple[str, str]]:
    """Yield the key and the path of each file in a folder, at any depth."""
    if not _is_real_folder(folder):
        return
    for parent, _, names in os.walk(folder):
        below = parent.removeprefix(folder).replace(os.sep, "/")
        for name in sorted(names):
            if not name.startswith("."):  # Such as `.lock`.
                yield str(label(f"{key}{below}/{name}")), os.path.join(parent, name)
