"""Find the sessions that match a literal text or a regular expression, with a few hits of each."""

from collections import Counter, defaultdict
from contextlib import closing

from opencode_introspect.search.block_scan import Scope, candidate_blocks, scan
from opencode_introspect.search.blocks import Field
from opencode_introspect.search.hits import Excerpt, as_hits, session_id
from opencode_introspect.search.matchers import Matcher, OpenedBlock
from opencode_introspect.search.results import KINDS, Kind, SessionHits
from opencode_introspect.support.database import Database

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
    wanted = scope.kinds or frozenset(KINDS)
    sessions: list[int] = []
    for kinds in (wanted & _SAID, wanted - _SAID):
        if kinds and not 0 < limit <= len(sessions):
            narrowed = Scope(scope.filters, kinds, scope.tool, scope.screen)
            missing = limit and limit - len(sessions)
            sessions += _newest_sessions(index, matcher, narrowed, missing, skipped=set(sessions))
    return _with_hits(index, matcher, scope, sessions, per_session)


def _newest_sessions(
    index: Database, matcher: Matcher, scope: Scope, limit: int, *, skipped: set[int]
) -> list[int]:
    """List the numbers of the `limit` sessions with the newest matches, or all if it is 0."""

    def newest_match(block: OpenedBlock) -> int | None:
        return max((field.time for field, _, _ in scope.matches(matcher, block)), default=None)

    # Each session's newest match so far, with the session's id to break ties in a stable way.
    newest: dict[int, tuple[int, str]] = {}
    oldest_needed = None
    candidates = candidate_blocks(index, matcher.requirement, scope)
    useful = (
        block_ref
        for block_ref in candidates
        if block_ref.session not in skipped
        and (block_ref.session not in newest or block_ref.newest > newest[block_ref.session][0])
    )
    with closing(candidates), closing(scan(index, useful, newest_match)) as scanned:
        for block_ref, time in scanned:
            if oldest_needed is not None and block_ref.newest < oldest_needed:
                break
            if time is None:
                continue
            found = (time, session_id(index, block_ref.session))
            newest[block_ref.session] = max(found, newest.get(block_ref.session, found))
            if 0 < limit <= len(newest):
                oldest_needed, _ = sorted(newest.values())[-limit]
    return sorted(newest, key=newest.__getitem__, reverse=True)[: limit or None]


def _with_hits(
    index: Database, matcher: Matcher, scope: Scope, sessions: list[int], per_session: int
) -> list[SessionHits]:
    """Count the parts that match in each of some sessions, and make hits of the first few."""

    def count_and_excerpts(block: OpenedBlock) -> tuple[int, list[Excerpt]]:
        matches = sorted(scope.matching_parts(matcher, block), key=lambda match: _order(match[0]))
        shown = matches[: per_session or None]
        return len(matches), [scope.screen.excerpt(block, *match) for match in shown]

    counts: Counter[int] = Counter()
    excerpts: defaultdict[int, list[Excerpt]] = defaultdict(list)
    blocks = list(candidate_blocks(index, matcher.requirement, scope, sessions=sessions))
    for block_ref, (count, in_block) in scan(index, blocks, count_and_excerpts):
        counts[block_ref.session] += count
        excerpts[block_ref.session] += in_block
    results = []
    for session in sessions:
        shown = sorted(excerpts[session], key=lambda excerpt: _order(excerpt.field))
        hits = as_hits(
            index, [(session, excerpt, None) for excerpt in shown[: per_session or None]]
        )
        results.append(SessionHits.of(hits, counts[session]))
    return results


def _order(field: Field) -> tuple[int, int, int]:
    """Return a key that sorts prompts and replies first, and each kind newest first."""
    return _SHOWN_FIRST.index(field.kind), -field.time, -field.order
