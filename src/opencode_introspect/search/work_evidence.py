"""Find the words of a ranked search in reasoning and tool calls, with the help of signatures."""

from collections import defaultdict

from opencode_introspect.search import layers, signatures
from opencode_introspect.search.block_scan import Scope, blocks_in_scope, open_block
from opencode_introspect.search.hits import Excerpt
from opencode_introspect.search.matchers import BlockRef, Match, OpenedBlock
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
        self._blocks: defaultdict[int, list[tuple[BlockRef, int | None]]] = defaultdict(list)
        for *block_ref, _, signature in blocks_in_scope(index, scope, [layers.WORK]):
            self._blocks[block_ref[1]].append((BlockRef(*block_ref), signature))

    def sessions(self) -> list[int]:
        return list(self._blocks)

    def shares(self) -> dict[int, float]:
        """Estimate for each word the share of blocks that have it. The result is below 1."""
        blocks = sorted(
            (block for blocks in self._blocks.values() for block in blocks),
            key=lambda block: block[0].newest,
        )
        sample = blocks[:: len(blocks) // _SAMPLE_SIZE + 1]
        counts = dict.fromkeys(self._matchers, 0)
        for block_ref, signature in sample:
            for n in self._find_in(block_ref, signature, list(self._matchers)):
                counts[n] += 1
        return {n: count / (len(sample) + 1) for n, count in counts.items()}

    def possible(self, session: int, words: list[int]) -> list[int]:
        """Keep those of some words that a session's signatures do not rule out."""
        blocks = self._blocks.get(session, ())
        return [n for n in words if any(self._passing[n].has(signature) for _, signature in blocks)]

    def find(self, session: int, words: list[int]) -> dict[int, Excerpt]:
        """Read a session, newest first, and return a match for each of some words that it has."""
        found: dict[int, Excerpt] = {}
        blocks = self._blocks.get(session, [])
        for block_ref, signature in sorted(blocks, key=lambda block: -block[0].newest):
            missing = [n for n in words if n not in found]
            for n, (block, match) in self._find_in(block_ref, signature, missing).items():
                found[n] = self._scope.screen.excerpt(block, *match)
        return found

    def _find_in(
        self, block_ref: BlockRef, signature: int | None, words: list[int]
    ) -> dict[int, tuple[OpenedBlock, Match]]:
        possible = [n for n in words if self._passing[n].has(signature)]
        if not possible:
            return {}
        block = open_block(self._index, block_ref)
        matches = {n: next(self._scope.matches(self._matchers[n], block), None) for n in possible}
        return {n: (block, match) for n, match in matches.items() if match}
