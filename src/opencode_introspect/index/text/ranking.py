"""Rank sessions by how well they fit several words, with BM25.

All titles and talk are read. What a session's work can add to its score is bounded, so work is read
only in the sessions that could still be among the best.
"""

import heapq
import math
from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from opencode_introspect.index.text import layers
from opencode_introspect.index.text.hits import Excerpt, as_hits
from opencode_introspect.index.text.matchers import Literal, Match, Opened
from opencode_introspect.index.text.scan import Place, Scope, places, scan
from opencode_introspect.model.search import Hit, Kind
from opencode_introspect.support.database import Database

# What people wrote says more of a session's subject than what tools printed.
_WEIGHTS: dict[Kind, float] = {
    "title": 8,
    "prompt": 3,
    "reply": 2,
    "reasoning": 1,
    "input": 0.5,
    "output": 0.2,
}
# However often a word is in a session's work, that comes to less than this weight.
_MOST_FROM_WORK = 3.0
_SATURATION, _LENGTH_EFFECT = 4.0, 0.5
_HITS_PER_SESSION = 3


class _Found(NamedTuple):
    """A word in one text."""

    word: Literal
    weight: float
    match: Match


class _Passage(NamedTuple):
    """One part. Passages sort by how well they fit, and then by time."""

    words: int
    weight: float
    time: int
    part_id: str
    excerpt: Excerpt


class _Candidate:
    """What is known of a session."""

    def __init__(self) -> None:
        #: The weight of each word that its talk has, and the blocks that have them.
        self.said: dict[Literal, float] = {}
        self.talk: list[Place] = []
        #: For each word that its work may have, the blocks that may.
        self.work: defaultdict[Literal, list[Place]] = defaultdict(list)


def ranked(index: Database, query: str, scope: Scope, limit: int) -> list[Hit]:
    """The best parts of each session. Sessions that have more of the words come first."""
    with index.reading():
        ranking = _Ranking(index, query, scope)
        waiting = sorted((-ranking.ceiling(session), session) for session in ranking.candidates)
        best: list[tuple[float, str, int, int, Excerpt]] = []
        while waiting and not (0 < limit <= len(best) and best[limit - 1][0] < waiting[0][0]):
            _, session = heapq.heappop(waiting)
            if limit and ranking.rules_out_a_word(session):
                heapq.heappush(waiting, (-ranking.ceiling(session), session))
                continue
            score, passages = ranking.judge(session)
            id_ = index.value("SELECT id FROM sessions WHERE number = ?", (session,))
            for n, passage in enumerate(passages):
                insort(best, (-score, id_, n, session, passage.excerpt))
        found = [(session, cut, round(-score, 3)) for score, _, _, session, cut in best]
        return as_hits(index, found[: limit or None])


class _Ranking:
    def __init__(self, index: Database, query: str, scope: Scope) -> None:
        self.index, self.scope = index, scope
        self.words = [Literal(word) for word in dict.fromkeys(query.casefold().split())]
        self.candidates: defaultdict[int, _Candidate] = defaultdict(_Candidate)
        any_word = ([word.requirement for word in self.words],)
        talk = places(index, any_word, scope, [layers.TITLE, layers.TALK])
        for place, found in scan(index, talk, self._find):
            if found:
                self.candidates[place[1]].talk.append(place)
                _add(self.candidates[place[1]].said, found)
        for word in self.words:
            for place in places(index, word.requirement, scope, [layers.WORK]):
                self.candidates[place[1]].work[word].append(place)

        self.sizes = dict(index.rows("SELECT session, total(size) FROM blocks GROUP BY session"))
        self.usual_size = sum(self.sizes.values()) / max(len(self.sizes), 1)
        spread = Counter(word for known in self.candidates.values() for word in known.said)
        rarity = {
            word: math.log(1 + (len(self.sizes) - spread[word] + 0.5) / (spread[word] + 0.5))
            for word in self.words
        }
        #: How much of a score each word can give, rarest first.
        self.shares = {
            w: rarity[w] / sum(rarity.values()) for w in sorted(rarity, key=spread.__getitem__)
        }

    def ceiling(self, session: int) -> float:
        return self._score(session, dict.fromkeys(self.candidates[session].work, math.inf))

    def rules_out_a_word(self, session: int) -> bool:
        """Look for a word that the session was thought to have, and lacks. That is far quicker
        than judging it, and a word whose pieces are all common passes most signatures."""
        known = self.candidates[session]
        for word in self.shares:
            if word in known.work and word not in known.said and not self._has(known, word):
                del known.work[word]
                return True
        return False

    def _has(self, known: _Candidate, word: Literal) -> bool:
        def look(block: Opened) -> bool:
            return any(self.scope.has(match[0]) for match in word.matches(block))

        return any(found for _, found in scan(self.index, known.work[word], look))

    def judge(self, session: int) -> tuple[float, list[_Passage]]:
        """A session's score and its best parts."""
        known = self.candidates[session]
        work = {place for held in known.work.values() for place in held}
        done: dict[Literal, float] = {}
        passages: list[_Passage] = []
        for place, (found, best) in scan(self.index, [*known.talk, *work], self._read):
            passages += best
            if place in work:
                _add(done, found)
        return self._score(session, done), sorted(passages, reverse=True)[:_HITS_PER_SESSION]

    def _score(self, session: int, done: dict[Literal, float]) -> float:
        """The number of words that a session has, plus its BM25 scaled to below 1."""
        weights = dict(self.candidates[session].said)
        for word, weight in done.items():
            weights[word] = weights.get(word, 0) + 1 / (1 / weight + 1 / _MOST_FROM_WORK)
        length = self.sizes[session] / self.usual_size
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * length)
        fit = sum(self.shares[word] * w / (w + damping) for word, w in weights.items())
        return round(len(weights) + fit, 9)  # The order of a sum must not decide a tie.

    def _find(self, block: Opened) -> list[_Found]:
        return [
            _Found(word, _WEIGHTS[field.kind] * (1 + math.log(word.count(block, field))), match)
            for word in self.words
            for match in word.matches(block)
            if self.scope.has(field := match[0])
        ]

    def _read(self, block: Opened) -> tuple[list[_Found], list[_Passage]]:
        every = self._find(block)
        by_part = defaultdict(list)
        for found in every:
            field = found.match[0]
            by_part[field.time, field.part_id or "", field.message_id].append(found)
        rated = [
            (len({f.word for f in held}), sum(f.weight for f in held), time, part_id, held[0].match)
            for (time, part_id, _), held in by_part.items()
        ]
        best = sorted(rated, reverse=True)[:_HITS_PER_SESSION]
        return every, [_Passage(*part[:4], self.scope.cut(block.text, *part[4])) for part in best]


def _add(weights: dict[Literal, float], more: Iterable[_Found]) -> None:
    for word, weight, _ in more:
        weights[word] = weights.get(word, 0) + weight
