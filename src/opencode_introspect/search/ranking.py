"""Rank sessions by how well they answer a question.

A session's score has three parts: BM25 over all its passages, the score of its best passage, and a
little for each word that only its reasoning or tool calls have. The indexes give an upper bound for
every session. Sessions are then read, the highest bound first, until the best ones are certain.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple

from opencode_introspect.search import passages
from opencode_introspect.search.block_scan import Scope
from opencode_introspect.search.hits import Excerpt
from opencode_introspect.search.passages import BLOCK_SHIFT, TYPE_MASK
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
# BM25's parameters k1 and b.
_SATURATION = 1.5
_LENGTH_EFFECT = 0.7
_BEST_PASSAGE_WEIGHT_BY_TYPE = [0.7 * math.sqrt(weight) for weight in _WEIGHT_BY_TYPE]
# A word that no passage has, such as an error code, was probably seen in a tool call.
_WORK_WEIGHT = 0.1
_WORK_WEIGHT_IF_NEVER_SAID = 0.6
# People remember the sessions that they took part in.
_SUBAGENT_WEIGHT = 0.8


class _Candidate(NamedTuple):
    """A session in the queue. Each step fills in more fields, and may lower its score."""

    negated_score: float
    #: Of two equal sessions, the later one comes first.
    age: int
    session: int
    in_talk: list[Strengths] | None = None
    #: The words that only its work may have, by their positions in the question.
    in_work: Collection[int] = ()
    work_excerpts: dict[int, Excerpt] | None = None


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
    talk, work = TalkEvidence(index, words, scope), WorkEvidence(index, words, scope)
    scorer = _Scorer(index, talk, work)
    bounds = scorer.upper_bounds(talk.strengths)
    queue = [_Candidate(-bounds[session], age, session) for age, session in _by_age(index, bounds)]
    heapq.heapify(queue)
    while queue and queue[0].negated_score:
        candidate = heapq.heappop(queue)
        _, age, session, in_talk, in_work, work_excerpts = candidate
        if in_talk is None:
            in_talk = talk.in_session(session)
            in_work = work.possible(session, [n for n in scorer.work_scores if not in_talk[n]])
        elif work_excerpts is None:
            work_excerpts = work.find(session, in_work)
            in_work = list(work_excerpts)
        else:
            excerpts = _best_parts(scorer, talk, in_talk, work_excerpts)
            yield RankedSession(
                session, -candidate.negated_score, list(islice(excerpts, per_session or None))
            )
            continue
        score = scorer.score(session, in_talk, in_work)
        heapq.heappush(queue, _Candidate(-score, age, session, in_talk, in_work, work_excerpts))


def _by_age(index: Database, sessions: Collection[int]) -> list[tuple[int, int]]:
    """Pair each of some sessions with its position among all, newest first."""
    rows = index.stream("SELECT number FROM sessions ORDER BY updated DESC, id DESC")
    return [(age, session) for age, (session,) in enumerate(rows) if session in sessions]


class _Scorer:
    """The arithmetic of scores. A word is given by its position in the question."""

    def __init__(self, index: Database, talk: TalkEvidence, work: WorkEvidence) -> None:
        self._session_of = talk.session_of
        sql = "SELECT number FROM sessions WHERE parent_id NOT NULL"
        self._subagents = {number for (number,) in index.rows(sql)}
        self._sessions = talk.sizes.keys() | work.sessions
        total_size = sum(talk.sizes.values())
        per_byte = _SATURATION * _LENGTH_EFFECT * len(talk.sizes) / max(total_size, 1)
        least = _SATURATION * (1 - _LENGTH_EFFECT)
        self._damping = {session: least + per_byte * size for session, size in talk.sizes.items()}

        # Inverse document frequency. It makes a word of a template that is often sent worth little.
        passage_count = total_size / passages.PASSAGE_BYTES + len(self._sessions)
        counts = [talk.count(n) for n in range(len(talk.strengths))]
        self.rarity = [math.log(1 + passage_count / (count + 0.5)) for count in counts]
        #: What each word adds to a session that has it only in its layer WORK.
        self.work_scores = {
            n: (_WORK_WEIGHT if counts[n] else _WORK_WEIGHT_IF_NEVER_SAID)
            * self.rarity[n]
            * (1 - share) ** 2
            for n, share in work.shares().items()
        }

    def upper_bounds(self, in_talk: list[Strengths]) -> dict[int, float]:
        """Return the score that each session has if its work has every word."""
        scores = self._talk_scores(in_talk, self.work_scores)
        from_work = sum(self.work_scores.values())
        return {
            session: self._weighted(session, scores.get(session, 0) + from_work)
            for session in self._sessions
        }

    def score(self, session: int, in_talk: list[Strengths], in_work: Collection[int]) -> float:
        """Return one session's score. `in_work` are the words that only its work has."""
        from_talk = self._talk_scores(in_talk, {}).get(session, 0)
        return self._weighted(
            session, from_talk + sum(self.work_scores[n] for n in sorted(in_work))
        )

    def _weighted(self, session: int, score: float) -> float:
        weight = _SUBAGENT_WEIGHT if session in self._subagents else 1
        return round(weight * score, 9)  # Rounding errors must not decide a tie.

    def _talk_scores(self, in_talk: list[Strengths], counted: dict[int, float]) -> dict[int, float]:
        """Score each session's passages. A word adds only what it is worth above `counted`."""
        session_of, damping = self._session_of, self._damping
        scores: defaultdict[int, float] = defaultdict(float)
        for passage_id, score in self.passage_scores(in_talk).items():
            session = session_of[passage_id >> BLOCK_SHIFT]
            if score > scores[session]:
                scores[session] = score
        for n, strengths in enumerate(in_talk):
            counts: defaultdict[int, float] = defaultdict(float)
            for passage_id, strength in strengths.items():
                weight = _WEIGHT_BY_TYPE[passage_id & TYPE_MASK]
                counts[session_of[passage_id >> BLOCK_SHIFT]] += weight * strength
            rarity, already = self.rarity[n], counted.get(n, 0)
            for session, count in counts.items():
                gain = rarity * count / (count + damping[session]) - already
                if gain > 0:
                    scores[session] += gain
        return scores

    def passage_scores(self, in_talk: list[Strengths]) -> dict[int, float]:
        """Return what each passage adds to its session's score, if it is the best one there."""
        scores: defaultdict[int, float] = defaultdict(float)
        for rarity, strengths in zip(self.rarity, in_talk, strict=True):
            weights = [rarity * weight for weight in _BEST_PASSAGE_WEIGHT_BY_TYPE]
            for passage_id, strength in strengths.items():
                scores[passage_id] += weights[passage_id & TYPE_MASK] * strength
        return scores


def _best_parts(
    scorer: _Scorer, talk: TalkEvidence, in_talk: list[Strengths], in_work: dict[int, Excerpt]
) -> Iterator[Excerpt]:
    """Yield a snippet of each part of a session that has a word, the best first."""
    # Each place is a score, and either a passage's id or the snippet of a tool call.
    places: list[tuple[float, int | Excerpt]] = [
        (score, passage_id) for passage_id, score in sorted(scorer.passage_scores(in_talk).items())
    ]
    places += [(scorer.work_scores[n], excerpt) for n, excerpt in in_work.items()]
    seen = set()
    for _, place in sorted(places, key=lambda place: -place[0]):
        field = talk.passage(place)[1].field if isinstance(place, int) else place.field
        if (field.message_id, field.part_id) not in seen:
            seen.add((field.message_id, field.part_id))
            yield talk.excerpt(place, scorer.rarity) if isinstance(place, int) else place
