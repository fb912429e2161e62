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
_WORK_WEIGHT = 0.1
# A long word that no passage has, such as an error code, was probably seen in a tool call.
_MIN_DISTINCTIVE_LENGTH = 7
_WORK_WEIGHT_IF_NEVER_SAID = 0.6
# People remember the sessions that they took part in.
_SUBAGENT_WEIGHT = 0.8


class _Candidate(NamedTuple):
    """A session in the queue. Until it is read, its score is an upper bound."""

    negated_score: float
    #: Of two equal sessions, the later one comes first.
    age: int
    session: int
    #: Once it is read: the words in its passages, and a snippet for each that only its work has.
    found: tuple[list[Strengths], dict[int, Excerpt]] | None = None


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
    scorer = _Scorer(index, words, talk, work)
    bounds = scorer.scores(talk.strengths, work.possible)
    queue = [_Candidate(-bounds[session], age, session) for age, session in _by_age(index, bounds)]
    heapq.heapify(queue)
    while queue:
        negated_score, age, session, found = heapq.heappop(queue)
        if found:
            excerpts = islice(_best_parts(scorer, talk, *found), per_session or None)
            yield RankedSession(session, -negated_score, list(excerpts))
            continue
        in_talk = talk.in_session(session)
        in_work = work.find(session, [n for n in scorer.work_scores if not in_talk[n]])
        if score := scorer.scores(in_talk, {n: {session} for n in in_work}).get(session):
            heapq.heappush(queue, _Candidate(-score, age, session, (in_talk, in_work)))


def _by_age(index: Database, sessions: Collection[int]) -> list[tuple[int, int]]:
    """Pair each of some sessions with its position among all, newest first."""
    rows = index.stream("SELECT number FROM sessions ORDER BY updated DESC, id DESC")
    return [(age, session) for age, (session,) in enumerate(rows) if session in sessions]


class _Scorer:
    """The arithmetic of scores. A word is given by its position in the question."""

    def __init__(
        self, index: Database, words: list[Word], talk: TalkEvidence, work: WorkEvidence
    ) -> None:
        self._session_of = talk.session_of
        sql = "SELECT number FROM sessions WHERE parent_id NOT NULL"
        self._subagents = {number for (number,) in index.rows(sql)}
        total_size = sum(talk.sizes.values())
        per_byte = _SATURATION * _LENGTH_EFFECT * len(talk.sizes) / max(total_size, 1)
        least = _SATURATION * (1 - _LENGTH_EFFECT)
        self._damping = {session: least + per_byte * size for session, size in talk.sizes.items()}

        # Inverse document frequency. It makes a word of a template that is often sent worth little.
        passage_count = total_size / passages.PASSAGE_BYTES + len(talk.sizes.keys() | work.sessions)
        counts = [talk.count(n) for n in range(len(talk.strengths))]
        self.rarity = [math.log(1 + passage_count / (count + 0.5)) for count in counts]
        #: What each word adds to a session that has it only in its layer WORK.
        self.work_scores = {
            n: _work_weight(words[n], is_said=counts[n] > 0) * self.rarity[n] * (1 - share) ** 2
            for n, share in work.shares().items()
        }

    def scores(self, in_talk: list[Strengths], in_work: dict[int, set[int]]) -> dict[int, float]:
        """Score the sessions that have any word. `in_work` lists those whose work has each word."""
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
            # A word that was said is worth at least as much as one that only a tool printed.
            rarity, least = self.rarity[n], self.work_scores.get(n, 0)
            for session, count in counts.items():
                bm25 = rarity * count / (count + damping[session])
                scores[session] += bm25 if bm25 > least else least
            for session in in_work.get(n, set()).difference(counts):
                scores[session] += least
        for session in self._subagents.intersection(scores):
            scores[session] *= _SUBAGENT_WEIGHT
        return scores

    def passage_scores(self, in_talk: list[Strengths]) -> dict[int, float]:
        """Return what each passage adds to its session's score, if it is the best one there."""
        scores: defaultdict[int, float] = defaultdict(float)
        for rarity, strengths in zip(self.rarity, in_talk, strict=True):
            weights = [rarity * weight for weight in _BEST_PASSAGE_WEIGHT_BY_TYPE]
            for passage_id, strength in strengths.items():
                scores[passage_id] += weights[passage_id & TYPE_MASK] * strength
        return scores


def _work_weight(word: Word, *, is_said: bool) -> float:
    is_distinctive = len(word.stem) >= _MIN_DISTINCTIVE_LENGTH or not word.stem.isascii()
    return _WORK_WEIGHT_IF_NEVER_SAID if is_distinctive and not is_said else _WORK_WEIGHT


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
