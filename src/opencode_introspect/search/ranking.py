"""Rank sessions by how well they answer a question.

A session's score has three parts: BM25 over all its passages, the score of its best passage, and a
little for each word that only its reasoning or tool calls have. The indexes give an upper bound for
every session. Sessions are then read, the highest bound first, until the best ones are certain.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from opencode_introspect.search import passages
from opencode_introspect.search.block_scan import Scope
from opencode_introspect.search.blocks import Field
from opencode_introspect.search.hits import Excerpt
from opencode_introspect.search.question import Word
from opencode_introspect.search.results import Kind
from opencode_introspect.search.talk_evidence import Strengths, TalkEvidence
from opencode_introspect.search.work_evidence import WorkEvidence
from opencode_introspect.support.database import Database

# What people wrote says more about a session's subject than what was pasted or printed.
_WEIGHT_BY_KIND: dict[Kind, float] = {"title": 2, "prompt": 1.5, "reply": 1}
_OTHER_KINDS_WEIGHT = 0.4
# A text starts with its subject. The rest is often a pasted log, file or template.
_LATER_PASSAGE_WEIGHT = 0.5
_WEIGHT_BY_TYPE = [
    _WEIGHT_BY_KIND.get(kind, _OTHER_KINDS_WEIGHT) * (1 if is_first else _LATER_PASSAGE_WEIGHT)
    for kind, is_first in passages.TYPES
]
_TYPE_MASK = (1 << passages.TYPE_BITS) - 1
# BM25's parameters k1 and b.
_SATURATION = 1.5
_LENGTH_EFFECT = 0.7
_BEST_PASSAGE_WEIGHT = 0.7
# A word that no passage has, such as an error code, was probably seen in a tool call.
_WORK_WEIGHT = 0.1
_WORK_WEIGHT_IF_NEVER_SAID = 0.6
# People remember the sessions that they took part in.
_SUBAGENT_WEIGHT = 0.8

# How much is known about a session in the queue: what the index of passages says, then what its
# signatures say, and then what it really holds.
_LOOKED_UP, _SIGNATURES_CHECKED, _READ = range(3)


class RankedSession(NamedTuple):
    #: Its number in the index.
    session: int
    score: float
    #: Its best parts, the best first.
    excerpts: list[Excerpt]


def best_sessions(
    index: Database, words: list[Word], scope: Scope, *, per_session: int
) -> Iterator[RankedSession]:
    """Yield the sessions that have any of the words, the best first. Call it in a transaction.

    Each comes with up to `per_session` parts, or with all its matching parts if that is 0.
    """
    ranking = _Ranking(index, words, scope)
    # Of two equal sessions, the later one comes first.
    queue = [(-ranking.score(session), age, session, _LOOKED_UP) for age, session in ranking.ages()]
    heapq.heapify(queue)
    while queue:
        negated_score, age, session, known = heapq.heappop(queue)
        if not negated_score:
            return
        if known == _READ:
            yield RankedSession(session, -negated_score, ranking.excerpts(session, per_session))
            continue
        if known == _LOOKED_UP:
            ranking.check_signatures(session)
        else:
            ranking.read(session)
        heapq.heappush(queue, (-ranking.score(session), age, session, known + 1))


class _Ranking:
    """What is known so far about the words in each session. A word is given by its number."""

    def __init__(self, index: Database, words: list[Word], scope: Scope) -> None:
        self._words = words
        self._talk = TalkEvidence(index, words, scope)
        self._work = WorkEvidence(index, words, scope)
        sql = "SELECT number, parent_id NOT NULL FROM sessions ORDER BY updated DESC, id DESC"
        self._is_subagent = dict(index.rows(sql))
        total_size = sum(self._talk.sizes.values())
        self._mean_size = total_size / max(len(self._talk.sizes), 1) or 1

        # Inverse document frequency. It makes a word of a template that is often sent worth little.
        passage_count = total_size / passages.PASSAGE_BYTES + len(self._is_subagent)
        counts = [self._talk.count(n) for n in range(len(words))]
        self._rarity = [math.log(1 + passage_count / (count + 0.5)) for count in counts]
        self._work_scores = {
            n: (_WORK_WEIGHT if counts[n] else _WORK_WEIGHT_IF_NEVER_SAID)
            * self._rarity[n]
            * (1 - share) ** 2
            for n, share in self._work.shares().items()
        }

        self._in_talk = self._talk.by_session()
        #: The words that a session's work may have. A session that is not listed may have all.
        self._in_work: dict[int, list[int]] = {}
        self._work_excerpts: dict[int, dict[int, Excerpt]] = {}

    def ages(self) -> Iterator[tuple[int, int]]:
        """Yield the sessions that may match, each after its position among all, newest first."""
        possible = {*self._in_talk, *self._work.sessions()}
        return (pair for pair in enumerate(self._is_subagent) if pair[1] in possible)

    def check_signatures(self, session: int) -> None:
        self._in_work[session] = self._work.possible(session, list(self._work_scores))

    def read(self, session: int) -> None:
        listed = self._in_talk.get(session, {})
        confirmed = {n: self._talk.confirm(n, strengths) for n, strengths in listed.items()}
        self._in_talk[session] = {n: strengths for n, strengths in confirmed.items() if strengths}
        unsaid = [n for n in self._in_work[session] if not confirmed.get(n)]
        self._work_excerpts[session] = self._work.find(session, unsaid)
        self._in_work[session] = list(self._work_excerpts[session])

    def score(self, session: int) -> float:
        """Return a session's score. Until the session is read, this is an upper bound."""
        in_work = self._in_work.get(session, self._work_scores)
        word_scores = {n: self._work_scores[n] for n in in_work}
        best_passage = 0.0
        if in_talk := self._in_talk.get(session):
            length = self._talk.sizes[session] / self._mean_size
            damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * length)
            for n, strengths in in_talk.items():
                count = sum(_WEIGHT_BY_TYPE[id_ & _TYPE_MASK] * s for id_, s in strengths.items())
                bm25 = self._rarity[n] * count / (count + damping)
                word_scores[n] = max(bm25, word_scores.get(n, 0))
            best_passage = max(self._passage_scores(in_talk).values())
        score = sum(word_scores.values()) + _BEST_PASSAGE_WEIGHT * best_passage
        weight = _SUBAGENT_WEIGHT if self._is_subagent[session] else 1
        return round(weight * score, 9)  # Rounding errors must not decide a tie.

    def _passage_scores(self, in_talk: dict[int, Strengths]) -> dict[int, float]:
        sums: defaultdict[int, float] = defaultdict(float)
        for n, strengths in in_talk.items():
            for passage_id, strength in strengths.items():
                sums[passage_id] += self._rarity[n] * strength
        return {
            id_: total * _WEIGHT_BY_TYPE[id_ & _TYPE_MASK] ** 0.5 for id_, total in sums.items()
        }

    def excerpts(self, session: int, limit: int) -> list[Excerpt]:
        """Return a snippet of each of the best parts of a session that has been read."""
        in_work = self._work_excerpts[session]
        # Each place is a score, a field, and either a passage's id or the snippet of a tool call.
        places: list[tuple[float, Field, int | Excerpt]] = [
            (self._work_scores[n], excerpt.field, excerpt) for n, excerpt in in_work.items()
        ]
        for passage_id, score in self._passage_scores(self._in_talk[session]).items():
            places.append((score, self._talk.passage(passage_id)[1].field, passage_id))
        places.sort(key=lambda place: (place[0], place[1].time, place[1].order), reverse=True)
        by_part: dict[tuple[str | None, str | None], int | Excerpt] = {}
        for _, field, place in places:
            by_part.setdefault((field.message_id, field.part_id), place)
        weights = dict(zip(self._words, self._rarity, strict=True))
        return [
            self._talk.excerpt(place, weights) if isinstance(place, int) else place
            for place in list(by_part.values())[: limit or None]
        ]
