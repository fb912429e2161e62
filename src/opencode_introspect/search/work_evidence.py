"""Find the words of a ranked search in reasoning and tool calls, with the help of signatures."""

from collections.abc import Collection
from itertools import compress

from opencode_introspect.search import layers, signatures
from opencode_introspect.search.block_scan import Scope, block_columns, open_block
from opencode_introspect.search.hits import Excerpt
from opencode_introspect.search.matchers import Match, OpenedBlock
from opencode_introspect.search.question import Word
from opencode_introspect.search.word_matcher import matcher_for
from opencode_introspect.support.database import Database

# How common a word is, is judged from this many blocks.
_SAMPLE_SIZE = 16


class WorkEvidence:
    """The sessions whose layer WORK has the words of one question. Use it inside one transaction.

    Words and sessions are given by their numbers.
    """

    def __init__(self, index: Database, words: list[Word], scope: Scope) -> None:
        self._index, self._scope = index, scope
        self._matchers = {n: matcher_for(word) for n, word in enumerate(words) if word.typed}
        self._passing = {
            n: signatures.passing(index, matcher.requirement, [layers.WORK])
            for n, matcher in self._matchers.items()
        }
        self._blocks, sessions, signature_numbers = block_columns(
            index, scope, [layers.WORK], "id", "session", "signature"
        )
        self._in_scope = set(self._blocks)
        self.sessions = set(sessions)
        #: For each word, the sessions that the signatures do not rule out.
        self.possible = {
            n: set(compress(sessions, passing.has_each(signature_numbers)))
            for n, passing in self._passing.items()
        }

    def shares(self) -> dict[int, float]:
        """Estimate for each word the share of blocks that have it. The result is below 1."""
        if not self._blocks:
            return {}
        sample = self._blocks[:: len(self._blocks) // _SAMPLE_SIZE + 1]
        counts = dict.fromkeys(self._matchers, 0)
        for block_id in sample:
            signature = self._index.value("SELECT signature FROM blocks WHERE id = ?", (block_id,))
            for n in self._find_in(block_id, signature, list(self._matchers)):
                counts[n] += 1
        return {n: count / (len(sample) + 1) for n, count in counts.items()}

    def find(self, session: int, words: Collection[int]) -> dict[int, Excerpt]:
        """Read a session, newest first, and return a match for each of some words that it has."""
        found: dict[int, Excerpt] = {}
        for block_id, signature in self._of_session(session):
            missing = [n for n in words if n not in found]
            for n, (block, match) in self._find_in(block_id, signature, missing).items():
                found[n] = self._scope.screen.excerpt(block, *match)
        return found

    def _of_session(self, session: int) -> list[tuple[int, int | None]]:
        """List the id and the signature of each of a session's blocks, newest first."""
        sql = "SELECT id, signature FROM blocks WHERE session = ? ORDER BY +newest DESC"
        return [row for row in self._index.rows(sql, (session,)) if row[0] in self._in_scope]

    def _find_in(
        self, block_id: int, signature: int | None, words: list[int]
    ) -> dict[int, tuple[OpenedBlock, Match]]:
        possible = [n for n in words if self._passing[n].has(signature)]
        if not possible:
            return {}
        block = open_block(self._index, block_id)
        matches = {n: next(self._scope.matches(self._matchers[n], block), None) for n in possible}
        return {n: (block, match) for n, match in matches.items() if match}
