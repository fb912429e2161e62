"""Check the arguments of a search, and run it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import TYPE_CHECKING, Unpack

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.model.escapes import strip_escapes
from opencode_introspect.model.filters import FilterOptions, checked_limit
from opencode_introspect.search.hits import as_hits
from opencode_introspect.search.matchers import LiteralMatcher, Matcher
from opencode_introspect.search.results import HITS_PER_SESSION, KINDS, Hit, Kind, SessionHits
from opencode_introspect.search.scope import Scope, Screen
from opencode_introspect.search.signing import sign_if_due
from opencode_introspect.support.database import Database
from opencode_introspect.workspace.workspace import Workspace

if TYPE_CHECKING:
    from opencode_introspect.search.question import Word


class Query:
    """A search as the user asked for it. Invalid arguments raise before any work is done."""

    def __init__(
        self,
        text: str,
        *,
        limit: int,
        make_screen: Callable[[Database], Screen] | None,
        regex: bool = False,
        ranked: bool = False,
        case_sensitive: bool = False,
        kinds: str | Iterable[str] = (),
        tool: str | None = None,
        exclude_session: str | None = None,
        **filters: Unpack[FilterOptions],
    ) -> None:
        """Check the arguments. A screen can hide text, such as secrets, from the search."""
        if not regex:  # Pasted text may have colour codes, which the index leaves out.
            text = strip_escapes(text)
        if not (text.strip() if ranked else text):
            raise InvalidInputError(
                'The query is empty. Say what to find: ocin search "rate limit"'
            )
        if ranked and (regex or case_sensitive):
            raise InvalidInputError(
                "A ranked search takes plain words and ignores case. Leave out --ranked, or leave "
                "out --regex and --case-sensitive."
            )
        self._limit, self._kinds, self._tool = checked_limit(limit), parse_kinds(kinds), tool
        self._filters, self._excluded_id, self._make_screen = filters, exclude_session, make_screen
        #: The words to rank by. A question without any, such as `->`, is searched for as it is.
        self._words: list[Word] = []
        if ranked:
            from opencode_introspect.search import question

            self._words = question.parse(text)
        self._matcher: Matcher
        if regex:
            from opencode_introspect.search.regex import Pattern

            self._matcher = Pattern(text, case_sensitive=case_sensitive)
        else:
            self._matcher = LiteralMatcher(text, case_sensitive=case_sensitive)

    def hits(self, workspace: Workspace) -> list[Hit]:
        """Run the search. The limit counts hits."""
        scope = self._prepare(workspace)
        with self._reading(workspace) as index:
            if self._words:
                # In a single session, there is no need to leave room for others.
                per_session = self._limit if scope.filters.session_id else HITS_PER_SESSION
                ranked = chain.from_iterable(self._ranked_hits(index, scope, per_session))
                hits = list(islice(ranked, self._limit or None))
            else:
                from opencode_introspect.search.exact import find_matches

                hits = find_matches(index, self._matcher, scope, self._limit)
        return scope.screen.finish(hits)

    def sessions(self, workspace: Workspace, per_session: int) -> list[SessionHits]:
        """Run the search. The limit counts sessions, and each has up to `per_session` hits."""
        per_session = checked_limit(per_session)
        scope = self._prepare(workspace)
        with self._reading(workspace) as index:
            if self._words:
                ranked = islice(self._ranked_hits(index, scope, per_session), self._limit or None)
                sessions = [SessionHits.of(hits) for hits in ranked]
            else:
                from opencode_introspect.search.by_session import find_sessions

                sessions = find_sessions(
                    index, self._matcher, scope, limit=self._limit, per_session=per_session
                )
        return [SessionHits.of(scope.screen.finish([*s.hits]), s.matches) for s in sessions]

    def _prepare(self, workspace: Workspace) -> Scope:
        """Bring the index up to date, and return what the search covers."""
        filters = workspace.filters(**self._filters)._replace(excluded_id=self._excluded_id)
        workspace.refresh(filters)
        sign_if_due(workspace.index, workspace.reporter, eager=False)
        screen = self._make_screen(workspace.index) if self._make_screen else None
        return Scope(filters, self._kinds, self._tool, screen)

    @contextmanager
    def _reading(self, workspace: Workspace) -> Iterator[Database]:
        """Open a transaction in which the index has all that the search needs."""
        index = workspace.index
        transaction = index.reading()
        if self._words:
            from opencode_introspect.search import passages

            transaction = passages.reading_all(index, workspace.reporter)
        with transaction, index.decompressing():
            yield index

    def _ranked_hits(self, index: Database, scope: Scope, per_session: int) -> Iterator[list[Hit]]:
        """Yield the hits of each session, the best session first."""
        from opencode_introspect.search.ranking import best_sessions

        for session, score, excerpts in best_sessions(
            index, self._words, scope, per_session=per_session
        ):
            yield as_hits(index, [(session, excerpt, round(score, 3)) for excerpt in excerpts])


def parse_kinds(kind_names: str | Iterable[str]) -> frozenset[Kind] | None:
    """Parse names of kinds, such as `prompt,reply` or `tool-output`. None means all kinds."""
    names = ",".join([kind_names] if isinstance(kind_names, str) else kind_names).lower().split(",")
    kinds: set[Kind] = set()
    for name in filter(None, map(str.strip, names)):
        bare = name.removeprefix("tool").lstrip("-_ ")
        if not bare:
            kinds.update(("input", "output"))
        elif bare in KINDS:
            kinds.add(bare)
        else:
            raise InvalidInputError(f"There is no kind {name!r}. Choose from: {', '.join(KINDS)}.")
    return frozenset(kinds) or None
