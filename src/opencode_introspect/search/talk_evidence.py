"""Find the words of a ranked search in titles, prompts and replies, with the index of passages."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator

from opencode_introspect.search import layers, passages, question, terms
from opencode_introspect.search.block_scan import Scope, block_columns, open_block
from opencode_introspect.search.blocks import decode, encode
from opencode_introspect.search.hits import Excerpt
from opencode_introspect.search.matchers import OpenedBlock, Span
from opencode_introspect.search.passages import BLOCK_SHIFT, TYPE_MASK, TYPES, Passage
from opencode_introspect.search.question import RELATED, Occurrence, Word
from opencode_introspect.support.database import CorruptError, Database

#: How well each passage has one word, by the passage's id.
Strengths = dict[int, float]

# A masked search estimates how many passages have a word from a sample of this many.
_SAMPLE_SIZE = 32
# About as many characters as a snippet shows on each side of its match.
_SNIPPET_REACH = 80


class TalkEvidence:
    """The passages that have the words of one question. Use it inside one transaction.

    The index also lists passages that are just outside the scope, and words that the screen hides.
    So what it says is an upper bound, until `in_session` has read the passages.
    """

    def __init__(self, index: Database, words: list[Word], scope: Scope) -> None:
        self._index, self._words, self._scope = index, words, scope
        self._opened: dict[int, tuple[OpenedBlock, dict[int, Passage]]] = {}
        block_ids, sessions, sizes = block_columns(
            index, scope, [layers.TITLE, layers.TALK], "id", "session", "size"
        )
        #: The number of each block's session.
        self.session_of = dict(zip(block_ids, sessions, strict=True))
        #: How many bytes each session has in these layers.
        self.sizes: defaultdict[int, int] = defaultdict(int)
        for session, size in zip(sessions, sizes, strict=True):
            self.sizes[session] += size
        #: For each word, in order. Each is sorted by id, so that sums do not differ by rounding.
        self.strengths = [self._look_up(word) for word in words]
        self._sorted_ids = [list(strengths) for strengths in self.strengths]

    def _look_up(self, word: Word) -> Strengths:
        synonyms = [text for _, text in word.synonyms]
        related = passages.with_any(self._index, synonyms, [word.text] if word.is_prefix else [])
        strengths = dict.fromkeys(related, RELATED)
        strengths.update(dict.fromkeys(passages.with_any(self._index, [word.text]), 1))
        kinds, blocks = self._scope.kinds, self.session_of
        types = {n for n, (kind, _) in enumerate(TYPES) if kinds is None or kind in kinds}
        return {
            passage_id: strengths[passage_id]
            for passage_id in sorted(strengths)
            if passage_id >> BLOCK_SHIFT in blocks and passage_id & TYPE_MASK in types
        }

    def in_session(self, session: int) -> list[Strengths]:
        """Return the confirmed strengths of each word in one session."""
        rows = self._index.rows("SELECT id FROM blocks WHERE session = ?", (session,))
        blocks = [block for (block,) in rows if block in self.session_of]
        by_word = []
        for n, ids in enumerate(self._sorted_ids):
            strengths = {}
            for block in blocks:
                start = bisect_left(ids, block << BLOCK_SHIFT)
                end = bisect_left(ids, (block + 1) << BLOCK_SHIFT, start)
                for passage_id in ids[start:end]:
                    if strength := self._confirm(n, passage_id):
                        strengths[passage_id] = strength
            by_word.append(strengths)
        return by_word

    def count(self, word_number: int) -> float:
        """Count the passages that have a word.

        A count that included hidden words would change scores, and so confirm a guess at a secret.
        With a screen, passages are therefore read in a random order until enough have the word.
        """
        strengths = self.strengths[word_number]
        if not self._scope.may_hide_text:
            return len(strengths)
        confirmed = 0
        for passage_id in sorted(strengths, key=_fixed_random_number):
            confirmed += bool(self._confirm(word_number, passage_id))
            if confirmed == _SAMPLE_SIZE:
                return max(confirmed / _fixed_random_number(passage_id), confirmed)
        return confirmed

    def _confirm(self, word_number: int, passage_id: int) -> float:
        """Return how well a listed passage has a word, or 0 if that is hidden or out of scope."""
        scope, listed = self._scope, self.strengths[word_number][passage_id]
        if not (scope.may_hide_text or scope.tool or scope.filters.has_span):
            return listed
        block, passage = self.passage(passage_id)
        if not scope.has(passage.field):
            return 0
        spans = self._visible(block, passage)
        if spans == [(passage.start, passage.end)]:
            return listed
        visible_text = b" ".join(block.text[start:end] for start, end in spans)
        return min(self._words[word_number].strength_in(terms.of_text(visible_text)), listed)

    def passage(self, passage_id: int) -> tuple[OpenedBlock, Passage]:
        block_id = passage_id >> BLOCK_SHIFT
        if block_id not in self._opened:
            block = open_block(self._index, block_id)
            self._opened[block_id] = block, passages.of_block(block)
        block, by_id = self._opened[block_id]
        if passage_id not in by_id:
            raise CorruptError(self._index.path, "a passage is missing")
        return block, by_id[passage_id]

    def _visible(self, block: OpenedBlock, passage: Passage) -> list[Span]:
        return [
            (max(start, passage.start), min(end, passage.end))
            for start, end in self._scope.screen.visible(block, passage.field)
            if start < passage.end and end > passage.start
        ]

    def excerpt(self, passage_id: int, word_weights: list[float]) -> Excerpt:
        """Cut a snippet from a passage, where the words with the most weight are close together."""
        weights = dict(zip(self._words, word_weights, strict=True))
        block, passage = self.passage(passage_id)
        places = list(self._places(block, passage, weights))
        _, start, end = max(places, key=lambda place: place[0], default=(0, *passage[1:]))
        return self._scope.screen.excerpt(block, passage.field, start, end)

    def _places(
        self, block: OpenedBlock, passage: Passage, weights: dict[Word, float]
    ) -> Iterator[tuple[float, int, int]]:
        """Yield the start and end of each visible word, with the weight of it and those near it."""
        for start, end in self._visible(block, passage):
            text = decode(block.text[start:end])
            found = list(question.occurrences(self._words, text))
            for occurrence in found:
                own_weight = weights[occurrence.word] * occurrence.strength
                yield (
                    own_weight + _weight_near(occurrence, found, weights),
                    start + len(encode(text[: occurrence.start])),
                    start + len(encode(text[: occurrence.end])),
                )


def _weight_near(middle: Occurrence, found: list[Occurrence], weights: dict[Word, float]) -> float:
    near = {other.word for other in found if abs(other.start - middle.start) < _SNIPPET_REACH}
    return sum(sorted(weights[word] for word in near))


def _fixed_random_number(passage_id: int) -> float:
    """Map an id to a number above 0 and up to 1, spread evenly."""
    return ((passage_id * 0x9E3779B97F4A7C15) % 2**64 + 1) / 2**64
