"""List the sessions that best answer a question, and the best parts of each.

The indexes give an upper bound for every session's score. Sessions are then read, the highest bound
first. One is returned as soon as no unread session can beat it.
"""

from bisect import insort
from collections.abc import Iterator
from itertools import groupby, islice
from typing import NamedTuple

from opencode_introspect.index import conditions
from opencode_introspect.search.blocks import decode, encode
from opencode_introspect.search.hits import Excerpt
from opencode_introspect.search.matchers import OpenedBlock
from opencode_introspect.search.passages import Passage
from opencode_introspect.search.question import Occurrence, Word, WordFinder
from opencode_introspect.search.scope import Scope
from opencode_introspect.search.scoring import Scorer
from opencode_introspect.search.talk_evidence import TalkEvidence
from opencode_introspect.search.work_evidence import WorkEvidence
from opencode_introspect.support.database import Database

# About as many characters as a snippet shows on each side of its match.
_SNIPPET_REACH = 80


class RankedSession(NamedTuple):
    #: Its number in the index.
    session: int
    score: float
    #: Its best parts, the best first.
    excerpts: list[Excerpt]


class _Candidate(NamedTuple):
    """A session with its score, or with an upper bound. The better of two is the greater."""

    score: float
    #: Of two sessions with equal scores, the later one comes first.
    updated: int
    session_id: str
    session: int


#: A place that has words of the question: a passage's id, or a snippet of the layer WORK.
_Place = int | Excerpt


def best_sessions(
    index: Database, words: list[Word], scope: Scope, *, per_session: int
) -> Iterator[RankedSession]:
    """Yield the sessions that have any of the words, the best first. Call it in a transaction.

    Each comes with up to `per_session` parts, or with all its matching parts if that is 0.
    """
    ranking = _Ranking(index, words, scope)
    for best, places in ranking.best_first():
        excerpts = islice(ranking.excerpts(places), per_session or None)
        yield RankedSession(best.session, best.score, list(excerpts))


class _Ranking:
    """The state of one ranked search."""

    def __init__(self, index: Database, words: list[Word], scope: Scope) -> None:
        self._index, self._screen = index, scope.screen
        self._talk = TalkEvidence(index, words, scope)
        self._work = WorkEvidence(index, words, scope)
        rows = index.rows("SELECT number FROM sessions WHERE parent_id NOT NULL")
        self._scorer = Scorer(words, self._talk, subagents={number for (number,) in rows})
        self._finder = WordFinder(words)

    def best_first(self) -> Iterator[tuple[_Candidate, list[_Place]]]:
        """Yield each session that has a word, with its score and its places."""
        waiting: list[tuple[_Candidate, list[_Place]]] = []  # Read, and sorted with the best last.
        for unread in self._by_upper_bound():
            while waiting and waiting[-1][0] > unread:
                yield waiting.pop()
            score, places = self._read(unread.session)
            if places:
                insort(waiting, (unread._replace(score=score), places))
        yield from reversed(waiting)

    def _by_upper_bound(self) -> Iterator[_Candidate]:
        """Yield each session that may have a word, with the highest score that it may have."""
        bounds = self._scorer.score(self._talk.listed, self._work.possible).by_session
        sessions = sorted(bounds, key=bounds.__getitem__, reverse=True)
        for bound, equals in groupby(sessions, key=bounds.__getitem__):
            where = conditions.is_in("number", equals)
            sql = f"""SELECT updated, id, number FROM sessions WHERE {where.sql}
                ORDER BY +updated DESC, id DESC"""
            for row in self._index.rows(sql, where.values):
                yield _Candidate(bound, *row)

    def _read(self, session: int) -> tuple[float, list[_Place]]:
        """Return a session's real score, and the places that have a word, the best first."""
        in_talk = self._talk.in_session(session)
        unsaid = [n for n, postings in enumerate(in_talk) if not any(postings.values())]
        in_work = self._work.find(session, unsaid)
        scores = self._scorer.score(in_talk, {n: {session} for n in in_work})
        scored: list[tuple[_Place, float]] = [*sorted(scores.by_passage.items())]
        scored += [(excerpt, self._scorer.work_scores[n]) for n, excerpt in in_work.items()]
        scored.sort(key=lambda place_and_score: place_and_score[1], reverse=True)
        return scores.by_session.get(session, 0), [place for place, _ in scored]

    def excerpts(self, places: list[_Place]) -> Iterator[Excerpt]:
        """Yield a snippet of each part that some places are in, from its first place."""
        seen = set()
        for place in places:
            field = self._talk.passage(place)[1].field if isinstance(place, int) else place.field
            if (field.message_id, field.part_id) not in seen:
                seen.add((field.message_id, field.part_id))
                yield self._excerpt(*self._talk.passage(place)) if isinstance(place, int) else place

    def _excerpt(self, block: OpenedBlock, passage: Passage) -> Excerpt:
        """Cut a snippet from a passage, where the rarest words are close together."""
        best_weight, best_span = 0.0, (passage.start, passage.end)
        for start, end in self._talk.visible(block, passage):
            text = decode(block.text[start:end])
            found = self._finder.occurrences(text)
            for occurrence in found:
                if (weight := self._weight(occurrence, found)) > best_weight:
                    best_weight = weight
                    best_span = (
                        start + len(encode(text[: occurrence.start])),
                        start + len(encode(text[: occurrence.end])),
                    )
        return self._screen.excerpt(block, passage.field, *best_span)

    def _weight(self, middle: Occurrence, found: list[Occurrence]) -> float:
        """Weigh a word in a text together with the words that its snippet would show."""
        rarity = self._scorer.rarity
        near = {other.word for other in found if abs(other.start - middle.start) < _SNIPPET_REACH}
        return rarity[middle.word] * middle.strength + sum(rarity[word] for word in sorted(near))
