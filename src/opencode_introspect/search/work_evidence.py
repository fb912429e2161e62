"""Find the words of a ranked search in reasoning and tool calls, with the help of signatures."""

from collections.abc import Collection
from itertools import compress

from opencode_introspect.index import conditions
from opencode_introspect.search.block_scan import block_columns, open_block
from opencode_introspect.search.hits import Excerpt
from opencode_introspect.search.layers import WORK
from opencode_introspect.search.question import Word
from opencode_introspect.search.scope import Scope
from opencode_introspect.search.signatures import SIGNATURE_SQL, SignatureFilter
from opencode_introspect.search.word_matcher import matcher_for
from opencode_introspect.support.database import Database


class WorkEvidence:
    """The sessions whose layer WORK has the words of one question. Use it inside one transaction.

    A word is given by its position in the question, and a session by its number in the index.
    """

    def __init__(self, index: Database, words: list[Word], scope: Scope) -> None:
        self._index, self._scope = index, scope
        self._matchers = {n: matcher_for(word) for n, word in enumerate(words) if word.typed}
        self._passing = {
            n: SignatureFilter(index, matcher.requirement).passing([WORK]).flags
            for n, matcher in self._matchers.items()
        }
        sessions, signatures = block_columns(index, scope, [WORK], "session", SIGNATURE_SQL)
        #: For each word, the sessions that the signatures do not rule out.
        self.possible = {
            n: set(compress(sessions, [passes[signature] for signature in signatures]))
            for n, passes in self._passing.items()
        }

    def find(self, session: int, words: Collection[int]) -> dict[int, Excerpt]:
        """Read a session, newest first, and return a match for each of some words that it has."""
        wanted = [n for n in words if session in self.possible.get(n, ())]
        if not wanted:
            return {}
        in_time = conditions.overlaps(self._scope.filters, "oldest", "newest")
        sql = f"""SELECT id, {SIGNATURE_SQL} FROM blocks
            WHERE session = ? AND layer = {WORK} AND {in_time.sql} ORDER BY +newest DESC"""
        found: dict[int, Excerpt] = {}
        for block_id, signature in self._index.rows(sql, (session, *in_time.values)):
            if possible := [n for n in wanted if n not in found and self._passing[n][signature]]:
                block = open_block(self._index, block_id)
                for n in possible:
                    if match := next(self._scope.matches(self._matchers[n], block), None):
                        found[n] = self._scope.screen.excerpt(block, *match)
        return found
