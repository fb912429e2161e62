"""Fill the archive, and take things out of it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from opencode_introspect.errors import InvalidInputError, NotFoundError, SourceError
from opencode_introspect.history.base import AnyPath, Base, path_list
from opencode_introspect.index import catalog
from opencode_introspect.model.names import SHORT_ID_LENGTH
from opencode_introspect.support.folders import tilde
from opencode_introspect.workspace import Workspace

if TYPE_CHECKING:
    from opencode_introspect.model.keeping import SyncReport
    from opencode_introspect.model.session import Session


class Keeping(Base):
    def sync(self, paths: AnyPath | Iterable[AnyPath] = (), *, deep: bool = False) -> SyncReport:
        """Archive and index all that is new in OpenCode's data, and whatever is at `paths`.

        With `deep`, compare every record, to catch an outside edit that left no other trace.
        """
        from opencode_introspect.model.keeping import SyncReport

        self._require_own_archive("sync")
        typed = path_list(paths)

        def question(workspace: Workspace) -> SyncReport:
            before = self._storage.archive().session_tokens() if self._storage.has_archive() else {}
            if typed:
                _add(workspace, typed, deep=deep)
            workspace.sync(deep=deep)
            workspace.refresh_text(eager=True)
            after = workspace.archive.session_tokens()
            gone = workspace.index.value("SELECT count(*) FROM sessions WHERE state = 'gone'")
            path = workspace.archive.db.path
            changed = len(after.items() - before.items())
            return SyncReport(changed, len(after), gone, path, os.path.getsize(path))

        return self._ask(question, writes=True)

    def forget(self, name: str, *, apply: bool = True) -> list[Session]:
        """Remove a session and its subagents from the archive and the index, for good.

        OpenCode's own copy stays, and is not archived again. Returns the sessions; without `apply`
        that is all it does. Forgetting a session again returns none.
        """
        from opencode_introspect.index.erase import erase
        from opencode_introspect.repair import journal

        self._require_own_archive("forget")
        if ":" in name or (len(name) < SHORT_ID_LENGTH and name != "latest"):
            raise InvalidInputError(
                f"To forget a session, give at least its whole short id, not {name!r}. "
                "Nothing was changed."
            )

        def question(workspace: Workspace) -> list[Session]:
            archive, found = workspace.archive, {}
            try:
                session_id = workspace.resolve(name)
                with workspace.fresh_catalog() as index:
                    family = catalog.family(index, session_id)
                    found = catalog.by_ids(index, family)
            except NotFoundError:
                if not workspace.forgotten(name):
                    raise
                family = []
            if apply:
                with archive.db.writing():
                    for member in family:
                        archive.forget(member, family[0])
                # Going over all that were ever forgotten finishes a run that was killed.
                forgotten = sorted(archive.forgotten())
                journal.erase(archive.db.path, forgotten)
                erase(workspace.index, forgotten)
                archive.db.compact()
                workspace.reporter.warn(*_untouched_copies(archive.db.path))
            return [found[member] for member in family if member in found]

        return self._ask(question, writes=True)

    def revoke_forget(self, name: str) -> str:
        """Let a forgotten session be archived again, if OpenCode has it. Returns its id."""
        self._require_own_archive("forget")

        def question(workspace: Workspace) -> str:
            archive = workspace.archive
            if (session_id := workspace.forgotten(name)) is None:
                ids = " ".join(sorted(archive.forgotten())) or "none"
                raise NotFoundError(
                    f"{name!r} is not one of the forgotten sessions, which are: {ids}"
                )
            with archive.db.writing():
                archive.allow_again(session_id)
            return session_id

        return self._ask(question, writes=True)


def _untouched_copies(archive_path: str) -> Iterator[str]:
    folder, name = os.path.split(archive_path)
    for entry in sorted(os.listdir(folder)):
        if entry == "backups" or entry.startswith((f"{name}.damaged-", f"{name}.rebuilt-")):
            yield f"{tilde(os.path.join(folder, entry))} is not touched, and may hold it."


def _add(workspace: Workspace, paths: list[str], *, deep: bool) -> None:
    """Archive the sources at some paths. One that fails stops none of the others."""
    from opencode_introspect.archive.other import ArchiveSource
    from opencode_introspect.given import sources_at

    own = {os.path.realpath(source.path) for source in workspace.found.sources}
    own.add(os.path.realpath(workspace.storage.archive_path))
    foreign = [s for s in sources_at(paths).sources if os.path.realpath(s.path) not in own]
    failures = []
    for source in foreign:
        try:
            if isinstance(source, ArchiveSource):  # They tell a wipe from a deletion.
                workspace.storage.archive().put_vanishings(source.name, source.vanishings())
            workspace.add(source, deep=deep)
        except SourceError as error:
            failures.append(error)
    if failures and len(failures) == len(foreign):
        workspace.reporter.warn(*map(str, failures[1:]))
        raise failures[0]
    workspace.reporter.warn(*map(str, failures))
