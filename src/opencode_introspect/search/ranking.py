"""Rank sessions by how well they match several words, with BM25.

All titles, prompts and replies are searched. Reasoning and tool calls (the layer WORK) are far
larger, but they can add only a limited amount to a score. So they are read only in sessions that
could still be among the best.
"""

import heapq
import math
from bisect import insort
from typing import NamedTuple

from opencode_introspect.search.block_scan import Scope
from opencode_introspect.search.hits import as_hits
from opencode_introspect.search.matchers import LiteralMatcher
from opencode_introspect.search.results import Hit
from opencode_introspect.search.word_counts import Passage, WordCounts, WordScores
from opencode_introspect.support.database import Database

# Any number of matches in the layer WORK scores less than one match in a prompt.
_MAX_WORK_SCORE = 3.0
# BM25's parameters k1 and b.
_SATURATION = 4.0
_LENGTH_EFFECT = 0.5
# To estimate how common a word is, sessions are tried until this many have it.
_SAMPLE_SIZE = 32


class _Result(NamedTuple):
    """One passage of a session, with its score. The best result sorts first."""

    negated_score: float
    session_id: str
    rank_in_session: int
    session: int
    passage: Passage


def ranked_search(index: Database, query: str, scope: Scope, limit: int) -> list[Hit]:
    """Return the best parts of each session. Sessions that have more of the words come first."""
    words = [LiteralMatcher(word) for word in dict.fromkeys(query.casefold().split())]
    with index.reading():
        counts = WordCounts(index, words, scope)
        scorer = _Scorer(index, counts)
        # A heap of the sessions that are not yet read, the highest possible score first.
        unread = sorted((-scorer.upper_bound(session), session) for session in counts.sessions())
        best: list[_Result] = []
        while unread:
            negated_bound, session = heapq.heappop(unread)
            if 0 < limit <= len(best) and best[limit - 1].negated_score < negated_bound:
                break
            # Signatures can pass a word that is not there. Checking for it is far quicker than
            # reading the session, and lowers the bound if it is missing.
            if not all(counts.has(session, word) for word in counts.possible_in_work(session)):
                heapq.heappush(unread, (-scorer.upper_bound(session), session))
                continue
            work_scores, passages = counts.read(session)
            score = scorer.score(session, work_scores)
            for rank, passage in enumerate(passages):
                result = _Result(
                    negated_score=-score,
                    session_id=scorer.ids[session],
                    rank_in_session=rank,
                    session=session,
                    passage=passage,
                )
                insort(best, result)
        results = [(r.session, r.passage.excerpt, round(-r.negated_score, 3)) for r in best]
        return as_hits(index, results[: limit or None])


class _Scorer:
    def __init__(self, index: Database, counts: WordCounts) -> None:
        self._counts = counts
        # Short ids are random, so this order gives a fair sample. It is also repeatable.
        self.ids = dict(index.rows("SELECT number, id FROM sessions ORDER BY short, id"))
        self._sizes = dict(index.rows("SELECT session, total(size) FROM blocks GROUP BY session"))
        self._mean_size = sum(self._sizes.values()) / max(len(self._sizes), 1)
        rarities = {word: self._rarity(word) for word in counts.words}
        total = sum(rarities.values())
        self._importance = {word: rarity / total for word, rarity in rarities.items()}

    def _rarity(self, word: LiteralMatcher) -> float:
        """Estimate a word's inverse document frequency, where a document is a session."""
        with_word, total = 0.0, len(self.ids)
        for tried, session in enumerate(self.ids, 1):
            if self._counts.has(session, word):
                with_word += 1
            if with_word == _SAMPLE_SIZE:
                with_word *= total / tried
                break
        return math.log(1 + (total - with_word + 0.5) / (with_word + 0.5))

    def upper_bound(self, session: int) -> float:
        """Return the highest score that a session can have, before its layer WORK is read."""
        return self.score(session, dict.fromkeys(self._counts.possible_in_work(session), math.inf))

    def score(self, session: int, work_scores: WordScores) -> float:
        """Return the number of words that a session has, plus its BM25 score scaled to below 1."""
        word_scores = dict(self._counts.in_talk(session))
        for word, word_score in work_scores.items():
            capped = 1 / (1 / word_score + 1 / _MAX_WORK_SCORE)
            word_scores[word] = word_scores.get(word, 0) + capped
        length = self._sizes[session] / self._mean_size
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * length)
        bm25 = sum(self._importance[word] * w / (w + damping) for word, w in word_scores.items())
        return round(len(word_scores) + bm25, 9)  # Rounding errors must not decide a tie.
