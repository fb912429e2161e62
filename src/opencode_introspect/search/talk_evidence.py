"""Find the words of a ranked search in titles, prompts and replies, with the index of passages."""

import heapq
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import filterfalse

from opencode_introspect.search import layers, passages, terms
from opencode_introspect.search.block_scan import block_columns, open_block
from opencode_introspect.search.matchers import OpenedBlock, Span
from opencode_introspect.search.passages import BLOCK_SHIFT, TYPE_MASK, TYPES, Passage
from opencode_introspect.search.question import EXACT, RELATED, Word
from opencode_introspect.search.scope import Scope
from opencode_introspect.support.database import CorruptError, Database

#: The ids of the passages that have one word, in order, by the strength with which they have it.
Postings = dict[float, list[int]]

# A masked search estimates how many passages have a word from a sample of this many.
_SAMPLE_SIZE = 32
# Multiplying by this, modulo 2**64, spreads ids evenly. The inverse gives the id back.
_SHUFFLE = 0x9E3779B97F4A7C15
_UNSHUFFLE = pow(_SHUFFLE, -1, 2**64)


class TalkEvidence:
    """The passages that have the words of one question. Use it inside one transaction.

    The index also lists passages that are just outside the scope, and words that the screen hides.
    So `listed` is an upper bound. `in_session` and `count` read the passages where that matters.
    """

    def __init__(self, index: Database, words: list[Word], scope: Scope) -> None:
        self._index, self._words, self._scope = index, words, scope
        self._opened: dict[int, tuple[OpenedBlock, passages.BlockPassages]] = {}
        block_ids, sessions, sizes = block_columns(
            index, scope, [layers.TITLE, layers.TALK], "id", "session", "size"
        )
        #: The number of each block's session.
        self.session_of = dict(zip(block_ids, sessions, strict=True))
        #: How many bytes each session has in these layers.
        self.sizes: defaultdict[int, int] = defaultdict(int)
        for session, size in zip(sessions, sizes, strict=True):
            self.sizes[session] += size
        #: What the index says of each word.
        self.listed = [self._look_up(word) for word in words]

    def _look_up(self, word: Word) -> Postings:
        exact = passages.with_term(self._index, word.stem)
        related = [i for stem in word.synonyms for i in passages.with_term(self._index, stem)]
        if word.is_prefix:
            related += passages.with_longer_terms(self._index, word.stem)
        if related:  # A passage counts once, with its greatest strength.
            related = list(filterfalse(set(exact).__contains__, dict.fromkeys(sorted(related))))
        return {EXACT: self._in_scope(exact), RELATED: self._in_scope(related)}

    def _in_scope(self, passage_ids: list[int]) -> list[int]:
        """Leave out the passages whose block or kind is not in scope."""
        kinds, blocks = self._scope.kinds, self.session_of
        if not (kinds or any(value is not None for value in self._scope.filters)):
            return passage_ids
        types = {n for n, (kind, _) in enumerate(TYPES) if kinds is None or kind in kinds}
        return [i for i in passage_ids if i >> BLOCK_SHIFT in blocks and i & TYPE_MASK in types]

    def in_session(self, session: int) -> list[Postings]:
        """Return the passages of one session that really have each word."""
        rows = self._index.rows("SELECT id FROM blocks WHERE session = ? ORDER BY +id", (session,))
        blocks = [block for (block,) in rows if block in self.session_of]
        by_word = []
        for word, listed in zip(self._words, self.listed, strict=True):
            confirmed: Postings = {strength: [] for strength in listed}
            for listed_strength, passage_ids in listed.items():
                for passage_id in _in_blocks(passage_ids, blocks):
                    if strength := self._confirm(word, passage_id, listed_strength):
                        confirmed[strength].append(passage_id)
            by_word.append(confirmed)
        return by_word

    def count(self, word_number: int) -> float:
        """Count the passages that have a word.

        A count that included hidden words would change scores, and so confirm a guess at a secret.
        With a screen, passages are therefore read in a random order until enough have the word.
        """
        word, listed = self._words[word_number], self.listed[word_number]
        passage_ids = [*listed[EXACT], *listed[RELATED]]
        if not self._scope.may_hide_text:
            return len(passage_ids)
        confirmed = 0
        for passage_id, share_read in _in_random_order(passage_ids):
            confirmed += bool(self._confirm(word, passage_id, RELATED))
            if confirmed == _SAMPLE_SIZE:
                return max(confirmed / share_read, confirmed)
        return confirmed

    def _confirm(self, word: Word, passage_id: int, listed_strength: float) -> float:
        """Return how well a listed passage has a word, or 0 if that is hidden or out of scope."""
        scope = self._scope
        if not (scope.may_hide_text or scope.tool or scope.filters.has_span):
            return listed_strength
        block, passage = self.passage(passage_id)
        if not scope.has(passage.field):
            return 0
        spans = self.visible(block, passage)
        if spans == [(passage.start, passage.end)]:
            return listed_strength
        visible_text = b" ".join(block.text[start:end] for start, end in spans)
        return min(word.strength_in(terms.of_text(visible_text)), listed_strength)

    def passage(self, passage_id: int) -> tuple[OpenedBlock, Passage]:
        """Open a passage's block, and find the passage in it."""
        block_id = passage_id >> BLOCK_SHIFT
        if block_id not in self._opened:
            block = open_block(self._index, block_id)
            self._opened[block_id] = block, passages.BlockPassages(block)
        block, in_block = self._opened[block_id]
        if passage := in_block.get(passage_id):
            return block, passage
        raise CorruptError(self._index.path, "a passage is missing")

    def visible(self, block: OpenedBlock, passage: Passage) -> list[Span]:
        """List the spans of a passage that the screen does not hide."""
        return [
            (max(start, passage.start), min(end, passage.end))
            for start, end in self._scope.screen.visible(block, passage.field)
            if start < passage.end and end > passage.start
        ]


def _in_blocks(passage_ids: list[int], blocks: list[int]) -> Iterator[int]:
    """Yield those of some sorted passages that are in some blocks."""
    for block in blocks if passage_ids else ():
        start = bisect_left(passage_ids, block << BLOCK_SHIFT)
        yield from passage_ids[start : bisect_left(passage_ids, (block + 1) << BLOCK_SHIFT, start)]


def _in_random_order(passage_ids: list[int]) -> Iterator[tuple[int, float]]:
    """Yield ids in a fixed random order, each with the share of all possible ids up to it."""
    heap = [passage_id * _SHUFFLE % 2**64 for passage_id in passage_ids]
    heapq.heapify(heap)
    while heap:
        shuffled = heapq.heappop(heap)
        yield shuffled * _UNSHUFFLE % 2**64, (shuffled + 1) / 2**64
