"""Where the words of a ranked search are. Talk is read at once, and work only when asked about."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from opencode_introspect.search import layers
from opencode_introspect.search.block_scan import Scope, places, scan
from opencode_introspect.search.hits import Excerpt
from opencode_introspect.search.matchers import BlockPlace, Literal, Match, OpenedBlock
from opencode_introspect.search.results import Kind
from opencode_introspect.support.database import Database

# What people wrote says more of a session's subject than what tools printed.
_WEIGHTS: dict[Kind, float] = {
    "title": 8,
    "prompt": 3,
    "reply": 2,
    "reasoning": 1,
    "attached": 1,
    "input": 0.5,
    "output": 0.2,
}
_PASSAGES_PER_SESSION = 3

#: The weighted count of each word.
Weights = dict[Literal, float]


class Passage(NamedTuple):
    """One part. Passages sort by how well they fit, and then by time."""

    words: int
    weight: float
    time: int
    order: int
    excerpt: Excerpt


class _Found(NamedTuple):
    """A word in one text."""

    word: Literal
    weight: float
    match: Match


class WordCounts:
    """Sessions go by their number in the index. Use it inside one transaction."""

    def __init__(self, index: Database, words: list[Literal], scope: Scope) -> None:
        self._index, self.words, self._scope = index, words, scope
        self._said: dict[int, Weights] = {}
        self._talk: defaultdict[int, list[BlockPlace]] = defaultdict(list)
        any_word = ([word.requirement for word in words],)
        talk = places(index, any_word, scope, [layers.TITLE, layers.TALK])
        for place, found in scan(index, talk, self._find):
            if found:
                self._talk[place.session].append(place)
                _add(self._said.setdefault(place.session, {}), found)
        #: For each session and word, the blocks of work that may have it.
        self._work: dict[int, dict[Literal, list[BlockPlace]]] = {}
        for word in words:
            for place in places(index, word.requirement, scope, [layers.WORK]):
                self._work.setdefault(place.session, {}).setdefault(word, []).append(place)
        self._confirmed: set[tuple[int, Literal]] = set()

    def sessions(self) -> set[int]:
        """Those that may have any of the words."""
        return self._said.keys() | self._work.keys()

    def said(self, session: int) -> Weights:
        """The words in its title and talk."""
        return self._said.get(session, {})

    def possible(self, session: int) -> list[Literal]:
        """The words that its work is not yet known to lack."""
        return list(self._work.get(session, ()))

    def has(self, session: int, word: Literal) -> bool:
        if word in self.said(session) or (session, word) in self._confirmed:
            return True

        def look(block: OpenedBlock) -> bool:
            return any(self._scope.matches(word, block))

        work = self._work.get(session, {})
        if word in work and any(found for _, found in scan(self._index, work[word], look)):
            self._confirmed.add((session, word))
            return True
        work.pop(word, None)
        return False

    def read(self, session: int) -> tuple[Weights, list[Passage]]:
        """The words in its work, and its best parts."""
        work = {place for held in self._work.get(session, {}).values() for place in held}
        done: Weights = {}
        passages: list[Passage] = []
        for place, (found, best) in scan(self._index, [*self._talk[session], *work], self._read):
            passages += best
            if place in work:
                _add(done, found)
        return done, sorted(passages, reverse=True)[:_PASSAGES_PER_SESSION]

    def _find(self, block: OpenedBlock) -> list[_Found]:
        found = []
        for word in self.words:
            for match in self._scope.matches(word, block):
                field = match[0]
                count = word.count(block, field, self._scope.screen.visible(block, field))
                found.append(_Found(word, _WEIGHTS[field.kind] * (1 + math.log(count)), match))
        return found

    def _read(self, block: OpenedBlock) -> tuple[list[_Found], list[Passage]]:
        every = self._find(block)
        by_part = defaultdict(list)
        for found in every:
            field = found.match[0]
            by_part[field.message_id, field.part_id].append(found)
        best = sorted(by_part.values(), key=_fit, reverse=True)[:_PASSAGES_PER_SESSION]
        cut = self._scope.screen.excerpt
        return every, [Passage(*_fit(part), cut(block, *part[0].match)) for part in best]


def _fit(part: list[_Found]) -> tuple[int, float, int, int]:
    field = part[0].match[0]
    words, weight = len({found.word for found in part}), sum(found.weight for found in part)
    return words, weight, field.time, field.order


def _add(weights: Weights, more: Iterable[_Found]) -> None:
    for word, weight, _ in more:
        weights[word] = weights.get(word, 0) + weight
