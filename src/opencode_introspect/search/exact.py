"""Find every part that matches a literal text or a regular expression, newest first."""

from contextlib import closing
from typing import NamedTuple

from opencode_introspect.search.block_scan import candidates, scan
from opencode_introspect.search.hits import Excerpt, as_hits, session_id
from opencode_introspect.search.matchers import Match, Matcher, OpenedBlock
from opencode_introspect.search.results import Hit
from opencode_introspect.search.scope import Scope
from opencode_introspect.search.signatures import SignatureFilter
from opencode_introspect.support.database import Database


class _Result(NamedTuple):
    """One result. Results sort by time, and the next three fields break ties in a stable way."""

    time: int
    session_id: str
    pack: int
    order: int
    session: int
    excerpt: Excerpt


def find_matches(index: Database, matcher: Matcher, scope: Scope, limit: int) -> list[Hit]:
    """Return a hit for each of the newest `limit` parts that match, or for all if it is 0."""

    def excerpts_in(block: OpenedBlock) -> list[Excerpt]:
        newest = sorted(scope.matching_parts(matcher, block), key=_time_and_order, reverse=True)
        return [scope.screen.excerpt(block, *match) for match in newest[: limit or None]]

    results: list[_Result] = []
    with (
        index.reading(),
        closing(candidates(index, SignatureFilter(index, matcher.requirement), scope)) as blocks,
        closing(scan(index, blocks, excerpts_in)) as scanned,
    ):
        for block_ref, excerpts in scanned:
            if limit and len(results) == limit and block_ref.newest < results[-1].time:
                break  # All remaining blocks are older than the results.
            if not excerpts:
                continue
            results += [
                _Result(
                    time=excerpt.field.time,
                    session_id=session_id(index, block_ref.session),
                    pack=block_ref.pack,
                    order=excerpt.field.order,
                    session=block_ref.session,
                    excerpt=excerpt,
                )
                for excerpt in excerpts
            ]
            if limit and len(results) >= limit:
                results = sorted(results, reverse=True)[:limit]
        results.sort(reverse=True)
        return as_hits(index, ((result.session, result.excerpt, None) for result in results))


def _time_and_order(match: Match) -> tuple[int, int]:
    field, _, _ = match
    return field.time, field.order
