"""The arithmetic of a ranked search.

A session's score has three parts: BM25 over all its passages, the score of its best passage, and a
little for each word that only its reasoning or tool calls have.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from opencode_introspect.search import passages
from opencode_introspect.search.passages import BLOCK_SHIFT, TYPE_MASK
from opencode_introspect.search.question import Word
from opencode_introspect.search.results import Kind
from opencode_introspect.search.talk_evidence import Postings, TalkEvidence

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


class Scores(NamedTuple):
    by_session: dict[int, float]
    #: What each passage adds to its session's score, if it is the best one there.
    by_passage: dict[int, float]


class Scorer:
    """Scores sessions for one question. A word is given by its position in the question."""

    def __init__(self, words: list[Word], talk: TalkEvidence, subagents: set[int]) -> None:
        self._session_of, self._subagents = talk.session_of, subagents
        total_size = sum(talk.sizes.values())
        per_byte = _SATURATION * _LENGTH_EFFECT * len(talk.sizes) / max(total_size, 1)
        least = _SATURATION * (1 - _LENGTH_EFFECT)
        #: How often each session must have a word to get half of its BM25 score.
        self._damping = {session: least + per_byte * size for session, size in talk.sizes.items()}

        passage_count = max(total_size / passages.PASSAGE_BYTES + len(talk.sizes), 1)
        counts = [talk.count(n) for n in range(len(words))]
        #: Inverse document frequency. A word of a template that is often sent is worth little.
        self.rarity = [math.log(1 + passage_count / (count + 0.5)) for count in counts]
        #: What each word adds to a session that has it only in its layer WORK.
        self.work_scores = [
            _work_weight(word, is_said=count > 0) * rarity
            for word, count, rarity in zip(words, counts, self.rarity, strict=True)
        ]

    def score(self, in_talk: list[Postings], in_work: Mapping[int, set[int]]) -> Scores:
        """Score the sessions that have any word. `in_work` lists those whose work has each word."""
        by_session: defaultdict[int, float] = defaultdict(float)
        by_passage: dict[int, float] = {}
        best_passage: defaultdict[int, float] = defaultdict(float)
        damping = self._damping
        for n, postings in enumerate(in_talk):
            rarity, work_score = self.rarity[n], self.work_scores[n]
            frequencies = self._add_passages(postings, rarity, by_passage, best_passage)
            for session, frequency in frequencies.items():
                bm25 = rarity * frequency / (frequency + damping[session])
                # A word that was said is worth at least as much as one that only a tool printed.
                by_session[session] += bm25 if bm25 > work_score else work_score
            for session in in_work.get(n, set()).difference(frequencies):
                by_session[session] += work_score
        for session, score in best_passage.items():
            by_session[session] += score
        for session in self._subagents.intersection(by_session):
            by_session[session] *= _SUBAGENT_WEIGHT
        return Scores(by_session, by_passage)

    def _add_passages(
        self,
        postings: Postings,
        rarity: float,
        by_passage: dict[int, float],
        best_passage: defaultdict[int, float],
    ) -> dict[int, float]:
        """Add one word to the scores of its passages, and return how often each session has it.

        This loop runs for every passage with the word, and takes most of a large search's time.
        """
        session_of = self._session_of
        frequencies: defaultdict[int, float] = defaultdict(float)
        for strength, passage_ids in postings.items():
            if not passage_ids:
                continue
            weights = [strength * weight for weight in _WEIGHT_BY_TYPE]
            gains = [strength * rarity * weight for weight in _BEST_PASSAGE_WEIGHT_BY_TYPE]
            for passage_id in passage_ids:
                session = session_of[passage_id >> BLOCK_SHIFT]
                passage_type = passage_id & TYPE_MASK
                frequencies[session] += weights[passage_type]
                score = by_passage.get(passage_id, 0.0) + gains[passage_type]
                by_passage[passage_id] = score
                if score > best_passage[session]:
                    best_passage[session] = score
        return frequencies


def _work_weight(word: Word, *, is_said: bool) -> float:
    if not word.typed:
        return 0
    is_distinctive = len(word.stem) >= _MIN_DISTINCTIVE_LENGTH or not word.stem.isascii()
    return _WORK_WEIGHT_IF_NEVER_SAID if is_distinctive and not is_said else _WORK_WEIGHT
