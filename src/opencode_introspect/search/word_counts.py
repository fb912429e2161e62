"""Count the words of a ranked search in each session."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from opencode_introspect.search import layers
from opencode_introspect.search.block_scan import Scope, candidate_blocks, scan
from opencode_introspect.search.hits import Excerpt
from opencode_introspect.search.matchers import BlockRef, LiteralMatcher, Match, OpenedBlock
from opencode_introspect.search.results import Kind
from opencode_introspect.support.database import Database

# What people wrote says more about a session's subject than what tools printed.
_SCORE_BY_KIND: dict[Kind, float] = {
    "title": 8,
    "prompt": 3,
    "reply": 2,
    "reasoning": 1,
    "attached": 1,
    "input": 0.5,
    "output": 0.2,
}
_PASSAGES_PER_SESSION = 3

#: The score of each word. It grows with the word's count, and depends on the kind of text.
WordScores = dict[LiteralMatcher, float]


class Passage(NamedTuple):
    """A part that has some of the words. Passages sort by how well they match, then by time."""

    #: How many different words it has.
    words: int
    score: float
    time: int
    order: int
    excerpt: Excerpt


class _Occurrence(NamedTuple):
    """A word in one text."""

    word: LiteralMatcher
    score: float
    match: Match


class WordCounts:
    """The scores of a query's words in each session. A session is identified by its number.

    The constructor searches the layers TITLE and TALK. The layer WORK is searched later, and only
    for the sessions that need it. Use the object inside one transaction.
    """

    def __init__(self, index: Database, words: list[LiteralMatcher], scope: Scope) -> None:
        self._index, self.words, self._scope = index, words, scope
        self._talk_scores: dict[int, WordScores] = {}
        self._talk_blocks: defaultdict[int, list[BlockRef]] = defaultdict(list)
        any_word = ([word.requirement for word in words],)
        talk = candidate_blocks(index, any_word, scope, [layers.TITLE, layers.TALK])
        for block_ref, occurrences in scan(index, talk, self._occurrences_in):
            if occurrences:
                self._talk_blocks[block_ref.session].append(block_ref)
                _add(self._talk_scores.setdefault(block_ref.session, {}), occurrences)
        #: For each session and word, the blocks of work that may have it.
        self._work_blocks: dict[int, dict[LiteralMatcher, list[BlockRef]]] = {}
        for word in words:
            for block_ref in candidate_blocks(index, word.requirement, scope, [layers.WORK]):
                self._work_blocks.setdefault(block_ref.session, {}).setdefault(word, []).append(
                    block_ref
                )
        self._confirmed: set[tuple[int, LiteralMatcher]] = set()

    def sessions(self) -> set[int]:
        """Return the sessions that may have any of the words."""
        return self._talk_scores.keys() | self._work_blocks.keys()

    def in_talk(self, session: int) -> WordScores:
        """Return the scores of the words in a session's title, prompts and replies."""
        return self._talk_scores.get(session, {})

    def possible_in_work(self, session: int) -> list[LiteralMatcher]:
        """List the words that a session's layer WORK may have, as far as is known yet."""
        return list(self._work_blocks.get(session, ()))

    def has(self, session: int, word: LiteralMatcher) -> bool:
        """Whether a session has a word. A miss is also taken out of `possible_in_work`."""
        if word in self.in_talk(session) or (session, word) in self._confirmed:
            return True

        def has_word(block: OpenedBlock) -> bool:
            return any(self._scope.matches(word, block))

        work = self._work_blocks.get(session, {})
        if word in work and any(result for _, result in scan(self._index, work[word], has_word)):
            self._confirmed.add((session, word))
            return True
        work.pop(word, None)
        return False

    def read(self, session: int) -> tuple[WordScores, list[Passage]]:
        """Return the scores of the words in a session's layer WORK, and its best passages."""
        work = {
            block_ref
            for blocks in self._work_blocks.get(session, {}).values()
            for block_ref in blocks
        }
        work_scores: WordScores = {}
        passages: list[Passage] = []
        for block_ref, (occurrences, best) in scan(
            self._index, [*self._talk_blocks[session], *work], self._passages_in
        ):
            passages += best
            if block_ref in work:
                _add(work_scores, occurrences)
        return work_scores, sorted(passages, reverse=True)[:_PASSAGES_PER_SESSION]

    def _occurrences_in(self, block: OpenedBlock) -> list[_Occurrence]:
        occurrences = []
        for word in self.words:
            for match in self._scope.matches(word, block):
                field = match[0]
                count = word.count(block, field, self._scope.screen.visible(block, field))
                occurrences.append(
                    _Occurrence(word, _SCORE_BY_KIND[field.kind] * (1 + math.log(count)), match)
                )
        return occurrences

    def _passages_in(self, block: OpenedBlock) -> tuple[list[_Occurrence], list[Passage]]:
        occurrences = self._occurrences_in(block)
        by_part = defaultdict(list)
        for occurrence in occurrences:
            field = occurrence.match[0]
            by_part[field.message_id, field.part_id].append(occurrence)
        best = sorted(by_part.values(), key=_sort_key, reverse=True)[:_PASSAGES_PER_SESSION]
        passages = []
        for part in best:
            excerpt = self._scope.screen.excerpt(block, *part[0].match)
            passages.append(Passage(*_sort_key(part), excerpt=excerpt))
        return occurrences, passages


def _sort_key(part: list[_Occurrence]) -> tuple[int, float, int, int]:
    """Return the fields by which a part's `Passage` sorts."""
    field = part[0].match[0]
    words = len({occurrence.word for occurrence in part})
    score = sum(occurrence.score for occurrence in part)
    return words, score, field.time, field.order


def _add(word_scores: WordScores, more: Iterable[_Occurrence]) -> None:
    for word, score, _ in more:
        word_scores[word] = word_scores.get(word, 0) + score
