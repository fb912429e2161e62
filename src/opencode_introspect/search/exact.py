"""Find every part that matches, newest first."""

from contextlib import closing

from opencode_introspect.search.block_scan import Scope, places, scan
from opencode_introspect.search.hits import Excerpt, as_hits
from opencode_introspect.search.matchers import Matcher, OpenedBlock
from opencode_introspect.search.results import Hit
from opencode_introspect.support.database import Database


def find_matches(index: Database, matcher: Matcher, scope: Scope, limit: int) -> list[Hit]:
    def look(block: OpenedBlock) -> list[Excerpt]:
        matches = list(scope.matches(matcher, block))
        firsts = {(m[0].message_id, m[0].part_id): m for m in reversed(matches)}
        newest = sorted(firsts.values(), key=lambda m: (m[0].time, m[0].order), reverse=True)
        return [scope.screen.excerpt(block, *match) for match in newest[: limit or None]]

    # Ties go by session id and place, so that the order is the same however the index was built.
    found: list[tuple[tuple[int, str, int, int], int, Excerpt]] = []
    candidates = places(index, matcher.requirement, scope)
    with index.reading(), closing(candidates), closing(scan(index, candidates, look)) as blocks:
        for (_, session, pack, newest), excerpts in blocks:
            if limit and len(found) == limit and newest < found[-1][0][0]:
                break
            if excerpts:
                id_ = index.value("SELECT id FROM sessions WHERE number = ?", (session,))
                found += [((e.field.time, id_, pack, e.field.order), session, e) for e in excerpts]
                if limit and len(found) >= limit:
                    found = sorted(found, reverse=True)[:limit]
        found.sort(reverse=True)
        return as_hits(index, ((session, item, None) for _, session, item in found))
