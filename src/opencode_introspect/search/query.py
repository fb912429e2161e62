"""Check the arguments of a search, and run it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import TYPE_CHECKING

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.model.escapes import strip_escapes
from opencode_introspect.model.filters import FilterOptions, checked_limit
from opencode_introspect.search.exact import find_matches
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
        regex: bool,
        ranked: bool,
        case_sensitive: bool,
        kinds: str | Iterable[str],
        tool: str | None,
        limit: int,
    ) -> None:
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
        #: The words to rank by. A question without any, such as `->`, is searched for as it is.
        self.words: list[Word] = []
        if ranked:
            from opencode_introspect.search import question

            self.words = question.parse(text)
        self.tool = tool
        self.limit = checked_limit(limit)
        self.kinds = parse_kinds(kinds)
        self.matcher: Matcher
        if regex:
            from opencode_introspect.search.regex import Pattern

            self.matcher = Pattern(text, case_sensitive=case_sensitive)
        else:
            self.matcher = LiteralMatcher(text, case_sensitive=case_sensitive)


def search(
    workspace: Workspace,
    query: Query,
    options: FilterOptions,
    *,
    exclude_session: str | None,
    make_screen: Callable[[Database], Screen] | None,
) -> list[Hit]:
    """Run a query whose limit counts hits. A screen can hide text, such as secrets, from it."""
    scope = _prepare(workspace, query, options, exclude_session, make_screen)
    with _reading(workspace, query) as index:
        if query.words:
            # In a single session, there is no need to leave room for others.
            per_session = query.limit if scope.filters.session_id else HITS_PER_SESSION
            ranked = chain.from_iterable(_ranked_hits(index, query, scope, per_session))
            hits = list(islice(ranked, query.limit or None))
        else:
            hits = find_matches(index, query.matcher, scope, query.limit)
    return scope.screen.finish(hits)


def search_sessions(
    workspace: Workspace,
    query: Query,
    options: FilterOptions,
    *,
    per_session: int,
    exclude_session: str | None,
    make_screen: Callable[[Database], Screen] | None,
) -> list[SessionHits]:
    """Run a query whose limit counts sessions, and return up to `per_session` hits of each."""
    from opencode_introspect.search.by_session import find_sessions

    per_session = checked_limit(per_session)
    scope = _prepare(workspace, query, options, exclude_session, make_screen)
    with _reading(workspace, query) as index:
        if query.words:
            ranked = _ranked_hits(index, query, scope, per_session)
            sessions = [SessionHits.of(hits) for hits in islice(ranked, query.limit or None)]
        else:
            sessions = find_sessions(
                index, query.matcher, scope, limit=query.limit, per_session=per_session
            )
    return [SessionHits.of(scope.screen.finish([*s.hits]), s.matches) for s in sessions]


def _prepare(
    workspace: Workspace,
    query: Query,
    options: FilterOptions,
    exclude_session: str | None,
    make_screen: Callable[[Database], Screen] | None,
) -> Scope:
    """Bring the index up to date for a query, and return what the query covers."""
    filters = workspace.filters(**options)._replace(excluded_id=exclude_session)
    workspace.refresh(filters)
    sign_if_due(workspace.index, workspace.reporter, eager=False)
    screen = make_screen(workspace.index) if make_screen else None
    return Scope(filters, query.kinds, query.tool, screen)


@contextmanager
def _reading(workspace: Workspace, query: Query) -> Iterator[Database]:
    """Open a transaction in which the index has all that a query needs."""
    index = workspace.index
    transaction = index.reading()
    if query.words:
        from opencode_introspect.search import passages

        transaction = passages.reading_all(index, workspace.reporter)
    with transaction, index.decompressing():
        yield index


def _ranked_hits(
    index: Database, query: Query, scope: Scope, per_session: int
) -> Iterator[list[Hit]]:
    """Yield the hits of each session, the best session first."""
    from opencode_introspect.search.ranking import best_sessions

    for session, score, excerpts in best_sessions(
        index, query.words, scope, per_session=per_session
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
