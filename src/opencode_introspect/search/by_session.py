"""Find the sessions that match a literal text or a regular expression, with a few hits of each."""

from collections import defaultdict
from contextlib import closing

from opencode_introspect.search.block_scan import candidates, scan
from opencode_introspect.search.blocks import Field
from opencode_introspect.search.hits import Excerpt, as_hits, session_id
from opencode_introspect.search.matchers import Matcher, OpenedBlock
from opencode_introspect.search.results import KINDS, Kind, SessionHits
from opencode_introspect.search.scope import Scope
from opencode_introspect.search.signatures import SignatureFilter
from opencode_introspect.support.database import Database

#: Sessions with a match in one of these kinds are listed before the others.
_SAID: frozenset[Kind] = frozenset(("title", "prompt", "reply"))
# The title is last because it is printed above the hits anyway.
_SHOWN_FIRST = ("prompt", "reply", "reasoning", "input", "attached", "output", "title")


def find_sessions(
    index: Database, matcher: Matcher, scope: Scope, *, limit: int, per_session: int
) -> list[SessionHits]:
    """Return `limit` sessions with `per_session` hits each. Either number may be 0 for all.

    Sessions with a match in the title, a prompt or a reply come first, and then the others. Each
    group is in the order of its sessions' newest such match. Call it inside `index.reading()`.
    """
    search = _SessionSearch(index, matcher, scope)
    return search.with_hits(search.first_sessions(limit) if limit else None, per_session)


class _SessionSearch:
    """The two steps of one search: choose the sessions, and then read all their matches."""

    def __init__(self, index: Database, matcher: Matcher, scope: Scope) -> None:
        self._index, self._matcher, self._scope = index, matcher, scope
        self._signatures = SignatureFilter(index, matcher.requirement)

    def first_sessions(self, limit: int) -> list[int]:
        """List the numbers of the first `limit` sessions of the answer."""
        wanted = self._scope.kinds or frozenset(KINDS)
        sessions: list[int] = []
        for kinds in (wanted & _SAID, wanted - _SAID):
            if kinds and len(sessions) < limit:
                sessions += self._newest(kinds, limit - len(sessions), skipped=set(sessions))
        return sessions

    def _newest(self, kinds: frozenset[Kind], limit: int, *, skipped: set[int]) -> list[int]:
        """List the numbers of the `limit` sessions with the newest matches of some kinds."""
        index = self._index
        scope = Scope(self._scope.filters, kinds, self._scope.tool, self._scope.screen)

        def newest_match(block: OpenedBlock) -> int | None:
            matches = scope.matches(self._matcher, block)
            return max((field.time for field, _, _ in matches), default=None)

        # Each session's newest match so far, with the session's id to break ties in a stable way.
        newest: dict[int, tuple[int, str]] = {}
        oldest_needed = None
        blocks = candidates(index, self._signatures, scope)
        useful = (
            block_ref
            for block_ref in blocks
            if block_ref.session not in skipped
            and (block_ref.session not in newest or block_ref.newest > newest[block_ref.session][0])
        )
        with closing(blocks), closing(scan(index, useful, newest_match)) as scanned:
            for block_ref, time in scanned:
                if oldest_needed is not None and block_ref.newest < oldest_needed:
                    break
                if time is None:
                    continue
                found = (time, session_id(index, block_ref.session))
                newest[block_ref.session] = max(found, newest.get(block_ref.session, found))
                if len(newest) >= limit:
                    oldest_needed, _ = sorted(newest.values())[-limit]
        return sorted(newest, key=newest.__getitem__, reverse=True)[:limit]

    def with_hits(self, sessions: list[int] | None, per_session: int) -> list[SessionHits]:
        """Count the matches in some sessions, or in all, and make hits of the first few of each."""
        index, scope = self._index, self._scope

        def read(block: OpenedBlock) -> tuple[list[Field], list[Excerpt]]:
            matches = scope.matching_parts(self._matcher, block)
            matches = sorted(matches, key=lambda match: _order_of_hits(match[0]))
            shown = [scope.screen.excerpt(block, *m) for m in matches[: per_session or None]]
            return [field for field, _, _ in matches], shown

        counts: defaultdict[int, int] = defaultdict(int)
        excerpts: defaultdict[int, list[Excerpt]] = defaultdict(list)
        # Whether each session has a match in what was said, and the time of the newest such match.
        places: dict[int, tuple[bool, int]] = {}
        blocks = list(candidates(index, self._signatures, scope, sessions))
        for block_ref, (fields, shown) in scan(index, blocks, read):
            if fields:
                session = block_ref.session
                counts[session] += len(fields)
                excerpts[session] += shown
                place = max((field.kind in _SAID, field.time) for field in fields)
                places[session] = max(place, places.get(session, place))

        results = []
        for session, place in places.items():
            shown = sorted(excerpts[session], key=lambda excerpt: _order_of_hits(excerpt.field))
            hits = as_hits(index, [(session, each, None) for each in shown[: per_session or None]])
            results.append((place, SessionHits.of(hits, counts[session])))
        # A result starts with its session's id, which breaks ties.
        return [result for _, result in sorted(results, reverse=True)]


def _order_of_hits(field: Field) -> tuple[int, int, int]:
    """Return a key that sorts prompts and replies first, and each kind newest first."""
    return _SHOWN_FIRST.index(field.kind), -field.time, -field.order
