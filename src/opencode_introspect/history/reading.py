"""List, read and search sessions."""

from __future__ import annotations

import builtins
from collections.abc import Iterable
from typing import TYPE_CHECKING, Unpack

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.history.base import DEMO_FOLDER, Base
from opencode_introspect.index import catalog
from opencode_introspect.model.filters import FilterOptions
from opencode_introspect.workspace.workspace import Workspace, dialect

if TYPE_CHECKING:
    from opencode_introspect.model.outline import Window
    from opencode_introspect.model.session import Session, Transcript
    from opencode_introspect.search.results import Hit
    from opencode_introspect.secrets.masking import Masker

LIST_LIMIT = 20
SEARCH_LIMIT = 50
# A listing reads this much of sessions that are new to it, which keeps a first one under a second.
_LISTING_READ_BYTES = 12_000_000


def checked_limit(limit: int) -> int:
    if limit < 0:
        raise InvalidInputError(f"The limit cannot be {limit}. Give a count, or 0 for all.")
    return min(limit, 2**62)


class Reading(Base):
    def list(
        self, *, limit: int = LIST_LIMIT, **filters: Unpack[FilterOptions]
    ) -> builtins.list[Session]:
        """Sessions, last updated first, subagents among them. A `limit` of 0 means all."""

        def question(workspace: Workspace) -> list[Session]:
            chosen = workspace.filters(**filters)
            with workspace.fresh_catalog(chosen) as index:
                listed = catalog.select(index, chosen, checked_limit(limit))
            listed = listed if workspace.is_fresh() else _with_sizes(workspace, listed)
            workspace.reporter.warn(*catalog.problems(workspace.index, (s.id for s in listed)))
            return listed

        return self._ask(question)

    def projects(self, **filters: Unpack[FilterOptions]) -> dict[str, int]:
        """The directories of the sessions, last used first, each with how many it has."""

        def question(workspace: Workspace) -> dict[str, int]:
            chosen = workspace.filters(**filters)
            with workspace.fresh_catalog(chosen) as index:
                return catalog.directories(index, chosen)

        return self._ask(question)

    def machines(self) -> builtins.list[str]:
        """The names of the machines that sessions are from, as the filter `machine` takes them."""

        def question(workspace: Workspace) -> list[str]:
            with workspace.fresh_catalog() as index:
                return catalog.machines(index)

        return self._ask(question)

    def session(self, name: str) -> Session:
        """The session that an id, a unique piece of one, a slug or `latest` names."""

        def question(workspace: Workspace) -> Session:
            session_id = workspace.resolve(name)
            if not workspace.is_fresh():
                workspace.refresh_sessions([session_id])
            found = catalog.by_ids(workspace.index, [session_id])
            return found.get(session_id) or workspace.transcript(session_id).session

        return self._ask(question)

    def show(self, name: str = "latest", **filters: Unpack[FilterOptions]) -> Transcript:
        """A whole session. Given a hit's handle, the transcript's `focus` is that place.

        The filters say among which sessions `latest` is meant.
        """

        def question(workspace: Workspace) -> Transcript:
            chosen = workspace.filters(**filters)
            transcript = workspace.transcript(workspace.resolve(name, chosen))
            if not (place := name.strip().partition(":")[2]):
                return transcript
            from opencode_introspect.search.results import find_place

            return transcript._replace(focus=find_place(transcript, place))

        return self._ask(question)

    def window(self, name: str, start: int | None = None, count: int = 40) -> Window:
        """`count` messages of a session from the place `start`, and an outline of all its turns.

        Without `start` they are the first, or given a hit's handle those around it. On a long
        session this takes far less than `show`.
        """
        from opencode_introspect.model import outline
        from opencode_introspect.sessions import excerpts
        from opencode_introspect.sessions.window import window

        first, count = checked_limit(start or 0), checked_limit(count)

        def question(workspace: Workspace) -> Window:
            if ":" not in name:
                session_id = self.session(name).id
                index, archive = workspace.index, workspace.archive
                if found := window(index, archive, dialect(), session_id, first, count):
                    return found
            whole = self.show(name)
            places = (n for n, m in enumerate(whole.messages) if excerpts.has_place(m, whole.focus))
            near = max(next(places, 0) - count // 4, 0) if start is None else first
            return outline.window_of(whole, near, count)

        return self._ask(question)

    def revision(self, name: str) -> int:
        """A number that changes whenever the session does."""

        def question(workspace: Workspace) -> int:
            session_id = workspace.resolve(name)
            workspace.sync_sessions([session_id])
            return workspace.archive.session_token(session_id) or 0

        return self._ask(question)

    def search(
        self,
        query: str,
        *,
        regex: bool = False,
        ranked: bool = False,
        case_sensitive: bool = False,
        kinds: str | Iterable[str] = (),
        tool: str | None = None,
        limit: int = SEARCH_LIMIT,
        exclude_session: str | None = None,
        masker: Masker | None = None,
        **filters: Unpack[FilterOptions],
    ) -> builtins.list[Hit]:
        """One hit for each part that has the query, newest first. A `limit` of 0 means all.

        With `ranked`, the query is words, and the hits are the best parts of the best sessions.
        `exclude_session` is a whole id, such as that of the agent that is asking.
        With a `masker`, no match touches a secret, and snippets are masked before they are cut.
        """
        from opencode_introspect.search.query import Query

        prepared = Query(query, regex, ranked, case_sensitive, kinds, tool, checked_limit(limit))

        def question(workspace: Workspace) -> list[Hit]:
            chosen = workspace.filters(**filters)._replace(excluded_id=exclude_session)
            workspace.refresh_text()
            if masker:
                from opencode_introspect.secrets.screen import SecretScreen

                screen = SecretScreen(workspace.index, masker)
                return screen.finish(prepared.run(workspace.index, chosen, screen))
            return prepared.run(workspace.index, chosen)

        return self._ask(question)

    def resume_command(self, session: Session | str) -> str | None:
        """The shell command that continues a session, if OpenCode still has it."""
        from opencode_introspect.apps.opencode.resume import resume_command

        session = self.session(session) if isinstance(session, str) else session
        if self._given in ([], [DEMO_FOLDER]):
            return resume_command(session)
        from opencode_introspect.archive import backups

        live = self._ask(lambda workspace: workspace.found.live)
        if self._storage.shown_archives or backups.PREFIX in live:  # No work may go into a backup.
            return None
        return resume_command(session, live if live.endswith(".db") else None)


def _with_sizes(workspace: Workspace, listed: list[Session]) -> list[Session]:
    """Fill in what only a session's messages tell, for as many as can be read quickly."""
    chosen, budget = [], _LISTING_READ_BYTES
    for session in listed:
        if budget > 0 and (size := workspace.size_to_read(session.id)) <= budget:
            chosen.append(session.id)
            budget -= size
        elif budget > 0:
            budget -= _LISTING_READ_BYTES // LIST_LIMIT
    workspace.refresh_sessions(chosen)
    read = catalog.by_ids(workspace.index, chosen)
    sized = [read.get(s.id, s)._replace(short_id=s.short_id) for s in listed]
    return sorted(sized, key=lambda session: (session.updated, session.id), reverse=True)
