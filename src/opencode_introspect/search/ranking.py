"""Rank sessions by how well they fit several words, with BM25.

All titles and talk are read. What a session's work can add to its score is bounded, so work is read
only in the sessions that could still be among the best.
"""

import heapq
import math
from bisect import insort
from typing import NamedTuple

from opencode_introspect.search.block_scan import Scope
from opencode_introspect.search.hits import as_hits
from opencode_introspect.search.matchers import Literal
from opencode_introspect.search.results import Hit
from opencode_introspect.search.word_counts import Passage, Weights, WordCounts
from opencode_introspect.support.database import Database

# However often a word is in a session's work, that comes to less than the weight of one prompt.
_MOST_FROM_WORK = 3.0
_SATURATION, _LENGTH_EFFECT = 4.0, 0.5
# How common a word is, is judged from how many sessions it takes to find this many that have it.
_SAMPLE = 32


class _Ranked(NamedTuple):
    """These sort best first."""

    negated_score: float
    session_id: str
    place_in_session: int
    session: int
    passage: Passage


def ranked(index: Database, query: str, scope: Scope, limit: int) -> list[Hit]:
    """The best parts of each session. Sessions that have more of the words come first."""
    words = [Literal(word) for word in dict.fromkeys(query.casefold().split())]
    with index.reading():
        evidence = WordCounts(index, words, scope)
        scorer = _Scorer(index, evidence)
        waiting = sorted((-scorer.ceiling(session), session) for session in evidence.sessions())
        best: list[_Ranked] = []
        while waiting:
            negated_ceiling, session = heapq.heappop(waiting)
            if 0 < limit <= len(best) and best[limit - 1].negated_score < negated_ceiling:
                break
            # Looking for one word is far quicker than reading, and a word whose pieces are all
            # common passes most signatures.
            if not all(evidence.has(session, word) for word in evidence.possible(session)):
                heapq.heappush(waiting, (-scorer.ceiling(session), session))
                continue
            done, passages = evidence.read(session)
            score, session_id = scorer.score(session, done), scorer.ids[session]
            for n, passage in enumerate(passages):
                insort(best, _Ranked(-score, session_id, n, session, passage))
        found = [(r.session, r.passage.excerpt, round(-r.negated_score, 3)) for r in best]
        return as_hits(index, found[: limit or None])


class _Scorer:
    def __init__(self, index: Database, evidence: WordCounts) -> None:
        self.evidence = evidence
        #: Shuffled, as a short id is random, and yet the same however the index was built.
        self.ids = dict(index.rows("SELECT number, id FROM sessions ORDER BY short, id"))
        self.sizes = dict(index.rows("SELECT session, total(size) FROM blocks GROUP BY session"))
        self.usual_size = sum(self.sizes.values()) / max(len(self.sizes), 1)
        rarities = {word: self._rarity(word) for word in evidence.words}
        self.shares = {word: rarity / sum(rarities.values()) for word, rarity in rarities.items()}

    def _rarity(self, word: Literal) -> float:
        spread, total = 0.0, len(self.ids)
        for tried, session in enumerate(self.ids, 1):
            spread += self.evidence.has(session, word)
            if spread == _SAMPLE:
                spread *= total / tried
                break
        return math.log(1 + (total - spread + 0.5) / (spread + 0.5))

    def ceiling(self, session: int) -> float:
        return self.score(session, dict.fromkeys(self.evidence.possible(session), math.inf))

    def score(self, session: int, done: Weights) -> float:
        """The number of words that a session has, plus its BM25 scaled to below 1."""
        weights = dict(self.evidence.said(session))
        for word, weight in done.items():
            weights[word] = weights.get(word, 0) + 1 / (1 / weight + 1 / _MOST_FROM_WORK)
        length = self.sizes[session] / self.usual_size
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * length)
        fit = sum(self.shares[word] * w / (w + damping) for word, w in weights.items())
        return round(len(weights) + fit, 9)  # The order of a sum must not decide a tie.
