"""Find the words of a ranked search in titles, prompts and replies, with the index of passages."""

from collections import defaultdict
from collections.abc import Iterator

from opencode_introspect.search import layers, passages, question, terms
from opencode_introspect.search.block_scan import Scope, blocks_in_scope, open_block
from opencode_introspect.search.blocks import decode, encode
from opencode_introspect.search.hits import Excerpt
from opencode_introspect.search.matchers import BlockRef, OpenedBlock, Span
from opencode_introspect.search.passages import BLOCK_SHIFT, TYPE_BITS, TYPES, Passage
from opencode_introspect.search.question import RELATED, Occurrence, Word
from opencode_introspect.support.database import Database

#: How well each passage has one word, by the passage's id.
Strengths = dict[int, float]

# A masked search estimates how many passages have a word from a sample of this many.
_SAMPLE_SIZE = 32
# About as many characters as a snippet shows on each side of its match.
_SNIPPET_REACH = 80


class TalkEvidence:
    """The passages that have the words of one question. Use it inside one transaction.

    The index also lists passages that are just outside the scope, and words that the screen hides.
    So what it says is an upper bound, until `confirm` has read the passages.
    """

    def __init__(self, index: Database, words: list[Word], scope: Scope) -> None:
        self._index, self._words, self._scope = index, words, scope
        self._opened: dict[int, tuple[OpenedBlock, dict[int, Passage]]] = {}
        rows = blocks_in_scope(index, scope, [layers.TITLE, layers.TALK])
        self._blocks = {row[0]: row for row in rows}
        #: How many bytes each session has in these layers.
        self.sizes: defaultdict[int, int] = defaultdict(int)
        for _, session, _, _, size, _ in rows:
            self.sizes[session] += size
        #: For each word, in order.
        self.strengths = [self._look_up(word) for word in words]

    def _look_up(self, word: Word) -> Strengths:
        synonyms = [text for _, text in word.synonyms]
        related = passages.with_any(self._index, synonyms, [word.text] if word.is_prefix else [])
        strengths = dict.fromkeys(related, RELATED)
        strengths.update(dict.fromkeys(passages.with_any(self._index, [word.text]), 1))
        kinds, type_mask = self._scope.kinds, (1 << TYPE_BITS) - 1
        types = {n for n, (kind, _) in enumerate(TYPES) if kinds is None or kind in kinds}
        return {
            passage_id: strength
            for passage_id, strength in strengths.items()
            if passage_id >> BLOCK_SHIFT in self._blocks and passage_id & type_mask in types
        }

    def by_session(self) -> dict[int, dict[int, Strengths]]:
        """Divide the strengths by the session's number, and then by the word's."""
        sessions: defaultdict[int, dict[int, Strengths]] = defaultdict(lambda: defaultdict(dict))
        for n, strengths in enumerate(self.strengths):
            for passage_id, strength in strengths.items():
                sessions[self._blocks[passage_id >> BLOCK_SHIFT][1]][n][passage_id] = strength
        return sessions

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
            confirmed += bool(self.confirm(word_number, {passage_id: 1}))
            if confirmed == _SAMPLE_SIZE:
                return max(confirmed / _fixed_random_number(passage_id), confirmed)
        return confirmed

    def confirm(self, word_number: int, strengths: Strengths) -> Strengths:
        """Read some passages. Keep those that are in scope and visibly have a word."""
        confirmed = {}
        for passage_id, strength in strengths.items():
            block, passage = self.passage(passage_id)
            if not self._scope.has(passage.field):
                continue
            spans = self._visible(block, passage)
            if spans != [(passage.start, passage.end)]:
                visible_text = b" ".join(block.text[start:end] for start, end in spans)
                strength = self._words[word_number].strength_in(terms.of_text(visible_text))
            if strength:
                confirmed[passage_id] = strength
        return confirmed

    def passage(self, passage_id: int) -> tuple[OpenedBlock, Passage]:
        block_id = passage_id >> BLOCK_SHIFT
        if block_id not in self._opened:
            block = open_block(self._index, BlockRef(*self._blocks[block_id][:4]))
            self._opened[block_id] = block, passages.of_block(block)
        block, by_id = self._opened[block_id]
        return block, by_id[passage_id]

    def _visible(self, block: OpenedBlock, passage: Passage) -> list[Span]:
        return [
            (max(start, passage.start), min(end, passage.end))
            for start, end in self._scope.screen.visible(block, passage.field)
            if start < passage.end and end > passage.start
        ]

    def excerpt(self, passage_id: int, weights: dict[Word, float]) -> Excerpt:
        """Cut a snippet from a passage, where the words with the most weight are close together."""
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
