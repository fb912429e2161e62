"""Another archive, such as the one in a backup, as sources: one for each source that it had."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from opencode_introspect.archive import packs
from opencode_introspect.archive.store import Archive
from opencode_introspect.errors import SourceError, StorageError
from opencode_introspect.model.records import Dialect, Stored
from opencode_introspect.model.session import Session
from opencode_introspect.model.sources import Reading, Survey
from opencode_introspect.support.database import Database


class ArchiveSource:
    def __init__(self, path: str, origin: str, dialect: Dialect) -> None:
        """`origin` is the name of a source in the archive at `path`."""
        self.path, self.origin, self.dialect = path, origin, dialect
        self.name = f"{path.encode(errors='replace').decode()}#{origin}"
        self._archive: Archive | None = None

    @contextmanager
    def _opened(self) -> Iterator[Archive]:
        try:
            if self._archive is None:
                self._archive = Archive(Database(self.path, read_only=True))
            yield self._archive
        except StorageError as error:
            raise SourceError(str(error)) from error

    def origins(self) -> list[str]:
        with self._opened() as archive:
            return list(archive.sources())

    def vanishings(self) -> list[tuple[int, int, int]]:
        with self._opened() as archive:
            every = archive.vanishings().items()
        return [(time, *counts) for (source, time), counts in every if source == self.origin]

    def close(self) -> None:
        if self._archive:
            self._archive.db.close()
            self._archive = None

    def stamp(self) -> str:
        with self._opened() as archive:
            return str(archive.token())

    def changed_little(self, since: str) -> bool:
        return False

    def survey(self, known: Mapping[str, str], since: str) -> Survey:
        with self._opened() as archive:
            tokens, copies = archive.session_tokens(), archive.every_copy()
        return Survey(
            {id_: str(tokens[id_]) for id_, source, *_ in copies if source == self.origin}
        )

    def fingerprint(self, session_id: str) -> str | None:
        with self._opened() as archive:
            has_it = any(copy.source == self.origin for copy in archive.copies(session_id))
            token = archive.session_token(session_id)
        return str(token) if has_it and token else None

    def size(self, session_id: str) -> int:
        with self._opened() as archive:
            return archive.size([session_id])

    def read(self, session_id: str, known: Mapping[str, str]) -> Reading | None:
        if (stamp := self.fingerprint(session_id)) is None:
            return None
        with self._opened() as archive:
            stored = archive.stored(session_id)
        assert stored
        records = [r._replace(source=self.name) for r in stored.records if r.source == self.origin]
        vanished = next(copy.vanished for copy in stored.copies if copy.source == self.origin)
        return Reading({record.group: stamp for record in records}, records, (), vanished)

    def portable(self, session_ids: list[str]) -> "ArchiveSource":
        return ArchiveSource(self.path, self.origin, self.dialect)

    def glance(self) -> Iterator[Session]:
        for id_ in self.survey({}, "").fingerprints:
            with self._opened() as archive:
                head = Stored(id_, archive.copies(id_), archive.records(id_, packs.HEAD_PACK))
            yield self.dialect.transcript(head).session


def sources_in(path: str, dialect: Dialect) -> list[ArchiveSource]:
    first = ArchiveSource(os.path.abspath(path), "", dialect)
    try:
        return [ArchiveSource(first.path, origin, dialect) for origin in first.origins()]
    finally:
        first.close()
