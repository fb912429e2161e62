"""The sources, the archive and the index, as one task sees them.

Every result comes from the archive or the index. A task first refreshes the part of them that it
needs: `show` one session, `list` the sessions that it prints, `search` everything.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING, Unpack

from opencode_introspect import apps
from opencode_introspect.archive.store import Archive, Origin
from opencode_introspect.errors import NoDataError, NotFoundError, SourceError
from opencode_introspect.index import catalog
from opencode_introspect.model.filters import FilterOptions, Filters
from opencode_introspect.model.sources import FoundSources
from opencode_introspect.support import folders, memory
from opencode_introspect.support.database import Database
from opencode_introspect.support.reporter import Reporter
from opencode_introspect.workspace import filter_options, names
from opencode_introspect.workspace.storage import Storage

if TYPE_CHECKING:
    from opencode_introspect.model.records import Stored
    from opencode_introspect.model.session import Transcript
    from opencode_introspect.model.sources import Source


DEMO_FOLDER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "demo")
DEMO_PATHS = (DEMO_FOLDER, os.path.join(DEMO_FOLDER, "claude-code"))


class Workspace:
    """Opens the sources, the archive and the index when they are first needed."""

    def __init__(self, storage: Storage, source_paths: Sequence[str], reporter: Reporter) -> None:
        """`source_paths` are those of `--source`. If any, they replace the apps' own data."""
        self.storage, self.source_paths, self.reporter = storage, source_paths, reporter
        self._unreadable: dict[str, SourceError] = {}

    def close(self) -> None:
        if "found" in self.__dict__:
            for source in self.found.sources:
                source.close()

    @property
    def is_demo(self) -> bool:
        return DEMO_FOLDER in self.source_paths

    def look_again(self) -> None:
        """Clear the cached sources, so that the next use finds them again."""
        self.close()
        self._unreadable.clear()
        for name in ("found", "archive", "_stale"):
            self.__dict__.pop(name, None)

    @cached_property
    def found(self) -> FoundSources:
        """Find the sources: the apps' own stores, or those at the given paths."""
        if self.source_paths:
            from opencode_introspect.workspace.source_paths import open_given_paths

            return open_given_paths(self.storage, self.source_paths, self.reporter)
        known = self.storage.archive().sources() if self.storage.has_archive() else {}
        watched: dict[str, list[str]] = {}
        for name, state in known.items():
            if not state.imported:
                watched.setdefault(state.app, []).append(name)
        return apps.find_installed(watched)

    @cached_property
    def archive(self) -> Archive:
        """Open the archive, and register any new sources in it. This reads no session."""
        if not (self.found.sources or self.storage.has_archive()):
            raise no_data()
        self.reporter.warn(*self.found.warnings)
        archive = self.storage.archive()
        known = archive.sources()
        new = [s for s in self.found.sources if s.name not in known or known[s.name].imported]
        if new or archive.live_source() != self.found.live:
            machine_id = "" if self.source_paths else archive.machines.own().id
            with archive.db.writing():
                for source in new:
                    archive.add_source(source.name, Origin(source.app, machine_id), imported=False)
                archive.set_live_source(self.found.live)
        return archive

    @cached_property
    def index(self) -> Database:
        """Open the index. It may be out of date until `refresh` is called."""
        _ = self.archive  # With no data at all, that raises before any file is made.
        return self.storage.index()

    @contextmanager
    def tolerating(self, source: Source) -> Iterator[None]:
        """Turn the failure of one source into a warning. Raise only if nothing else is readable."""
        try:
            yield
        except SourceError as error:
            self._unreadable[source.name] = error
            archived = bool(self.archive.fingerprints(source.name))
            all_failed = all(s.name in self._unreadable for s in self.found.sources)
            if all_failed and not self.archive.session_tokens():
                raise
            note = " The archive answers for it, as of the last sync." if archived else ""
            self.reporter.warn(f"{error}{note}")

    @cached_property
    def _stale(self) -> list[Source]:
        known, stale = self.archive.sources(), []
        for source in self.found.sources:
            with self.tolerating(source):
                if source.stamp() != known[source.name].stamp:
                    stale.append(source)
        return stale

    def stale_sources(self) -> list[Source]:
        """List the readable sources that may have changed since they were last archived in full."""
        return [source for source in self._stale if source.name not in self._unreadable]

    def sync(self, *, deep: bool = False, will_index: bool = False) -> None:
        """Archive everything that changed. With `deep`, compare every record.

        Set `will_index` if `update` follows. Many new sessions are then indexed on the way.
        """
        sources = self.found.sources if deep else self.stale_sources()
        self.sync_sources(sources, deep=deep, will_index=will_index)
        self._stale = []

    def sync_sources(
        self, sources: list[Source], *, deep: bool = False, will_index: bool = False
    ) -> None:
        """Archive what changed in some sources only."""
        for source in sources:
            from opencode_introspect.archive.sync import sync_source
            from opencode_introspect.index.follow_up import IndexingFollowUp

            follow_up = IndexingFollowUp(lambda: self.index, self.archive) if will_index else None
            with self.tolerating(source):
                sync_source(self.archive, source, self.reporter, deep=deep, follow_up=follow_up)
            source.close()

    def sync_sessions(self, session_ids: Sequence[str], *, deep: bool = False) -> None:
        """Archive what changed in some sessions only."""
        for source in self.found.sources if deep else self.stale_sources():
            from opencode_introspect.archive.sync import sync_sessions

            with self.tolerating(source):
                sync_sessions(self.archive, source, session_ids, self.reporter, deep=deep)

    def add(self, source: Source, *, deep: bool = False) -> None:
        """Archive a source once, without watching it for later changes."""
        from opencode_introspect.archive.sync import sync_source
        from opencode_introspect.model.records import SALVAGED

        archive = self.storage.archive()
        origin = Origin(source.app, archive.machines.own().id if source.name == SALVAGED else "")
        try:
            with archive.db.writing():
                archive.add_source(source.name, origin, imported=True)
            sync_source(archive, source, self.reporter, deep=deep)
        finally:
            source.close()

    def _index_is_current(self) -> bool:
        return bool(self.index.value("SELECT token FROM state") == self.archive.token())

    def refresh(self, filters: Filters | None = None) -> None:
        """Bring the archive and the index up to date, and warn of all that could not be read.

        With `filters`, warn only of the sessions that could pass them.
        """
        self.update()
        problems = catalog.problems(self.index)
        if problems and filters:
            # An unreadable record may have any time, model or agent.
            possible = filters._replace(since=None, until=None, model=None, agent=None)
            # Damage may also have hidden a session's messages or its folder.
            sql = "SELECT id FROM sessions WHERE is_empty OR directory = ''"
            ids = [*catalog.ids(self.index, possible), *(id_ for (id_,) in self.index.rows(sql))]
            problems = catalog.problems(self.index, ids)
        self.reporter.warn(*problems)

    def update(self) -> None:
        """Bring the archive and the index up to date, without warning of unreadable records."""
        self.sync(will_index=True)
        waiting = self.index.rows("SELECT session, needed_bytes FROM short_of_memory")
        if fit_now := {number for number, needed in waiting if memory.has_room(needed)}:
            from opencode_introspect.index.update import retry_short_of_memory

            retry_short_of_memory(self.index, fit_now)
        if not self._index_is_current():
            from opencode_introspect.index.update import update_all

            update_all(self.index, self.archive, self.reporter)

    def refresh_sessions(self, session_ids: Sequence[str]) -> None:
        """Bring some sessions up to date in the archive and the index."""
        from opencode_introspect.index.update import update_sessions

        self.sync_sessions(session_ids)
        update_sessions(self.index, self.archive, session_ids, self.reporter)

    def is_fresh(self) -> bool:
        """Tell whether the archive and the index are both up to date."""
        return not self.stale_sources() and self._index_is_current()

    @contextmanager
    def fresh_catalog(self, filters: Filters | None = None) -> Iterator[Database]:
        """Give the index with a current list of sessions, reading as few messages as possible.

        If a full update would take long, a temporary list covers the index's own.
        """
        filters = filters or Filters()
        if filters.model or filters.agent:  # Only the messages tell.
            self.refresh()
        if slow_apps := self._slow_to_update():
            from opencode_introspect.workspace.quick_catalog.building import build

            if quick := build(self, filters, slow_apps):
                with catalog.temporary_sessions(self.index, quick.sessions, quick.active_ids):
                    yield self.index
                return
        self.update()
        yield self.index

    def _slow_to_update(self) -> set[str]:
        """Name the apps that have too much that is new for a listing to wait for."""
        known = self.archive.sources()
        if self.storage.shown_archives:  # Only the archive can describe their sessions.
            return set()
        slow = {s.app for s in self.stale_sources() if not s.changed_little(known[s.name].stamp)}
        if not (self.source_paths or self._index_is_current()):
            from opencode_introspect.workspace.quick_catalog.backlog import apps_far_behind

            slow |= apps_far_behind(self.archive, self.index)
        return slow

    def size_to_read(self, session_id: str) -> int:
        """Estimate how many bytes `refresh_sessions` would read for a session."""
        size = 0
        for source in self.stale_sources():
            with self.tolerating(source):
                archived = self.archive.fingerprint(source.name, session_id)
                if source.fingerprint(session_id) != archived:
                    size += source.size(session_id)
        sql = "SELECT token FROM sessions WHERE id = ?"
        if self.index.value(sql, (session_id,)) != self.archive.session_token(session_id):
            size = max(size, self.archive.size([session_id]))
        return size

    def filters(self, **options: Unpack[FilterOptions]) -> Filters:
        """Turn the user's filter options into `Filters`: absolute times, folders and ids."""
        filters = filter_options.to_filters(options)
        if (name := options.get("session")) is not None:
            return filters._replace(session_id=self.resolve(name, filters))
        return filters

    def resolve(self, name: str, filters: Filters | None = None) -> str:
        """Find the id of the session that a name or a handle means."""
        return names.resolve(self, name, filters)

    def stored(self, session_id: str) -> Stored:
        """Refresh a session, and return all its archived records."""
        self.sync_sessions([session_id])
        if (stored := self.archive.stored(session_id, to_show=True)) is None:
            raise _unreadable(session_id)
        return stored

    def transcript(self, session_id: str, *, focus: str = "") -> Transcript:
        """Refresh and read a session, and warn of any record that could not be read.

        If it is too large for memory, the part whose id ends with `focus` is still read in full.
        """
        from opencode_introspect.index import pack_reading

        self.sync_sessions([session_id])
        archive = self.archive
        with archive.db.decompressing():
            if (packed := archive.packed(session_id, with_data=False)) is None:
                raise _unreadable(session_id)
            app = apps.named(packed.copies[0].app)
            if app.needs_notes and not memory.has_room(packed.size * 1.5):
                reading = pack_reading.PackReading(
                    packed,
                    read_records=partial(archive.records, session_id, to_show=True),
                    notes=pack_reading.stored_notes(self.index, session_id, packed.packs),
                )
                transcript = pack_reading.read_shortened(reading, focus=focus)
            else:
                transcript = pack_reading.read_transcript(archive.packed(session_id) or packed)
        self.reporter.warn(*transcript.problems)
        return transcript

    def with_subagents(self, session_id: str) -> list[Transcript]:
        """Read a session, followed by its subagents at any depth."""
        with self.fresh_catalog() as index:
            family = catalog.family(index, session_id)
        return [self.transcript(member) for member in family]


def _unreadable(session_id: str) -> NotFoundError:
    return NotFoundError(f"Session {session_id} cannot be read. Run `ocin doctor` to see why.")


def no_data() -> NoDataError:
    """Make the error that says where ocin looked for history."""
    searched, variables = [], []
    for app in apps.every():
        locations, settings = app.where_it_looks()
        searched.append(f"no {app.title} data in {locations}")
        variables.append(settings)
    return NoDataError(
        f"Found {', '.join(searched)}, and no archive in "
        f"{folders.tilde(folders.archive_folder())}.\n"
        "If it is elsewhere, use --source PATH (a data folder, a database or an export), or set "
        f"{', '.join(variables)}. To look around first, use --demo."
    )
