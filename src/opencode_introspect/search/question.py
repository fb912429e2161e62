"""Turn the question of a ranked search into the words to look for."""

import os
import re
from collections.abc import Collection, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from opencode_introspect.search import terms

#: The strength with which a text has a word, if it has the word's own stem.
EXACT = 1.0
#: The same, if it has only a synonym, or a longer word that starts with the stem.
RELATED = 0.5
_MIN_PREFIX_LENGTH = 4
# A whole page may be pasted as a question.
_MAX_WORDS = 48
_MAX_WORD_LENGTH = 200

# Python's `\w` lacks combining marks: accents, and the vowels of Hebrew, Arabic and Indian scripts.
_LETTER = "[\\w\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff]"
_IDENTIFIER = re.compile(f"{_LETTER}+")
#: A word, or words that are joined as in `a_b`, `a-b` and `a.b`.
_COMPOUND = re.compile(f"{_LETTER}+(?:[-./]{_LETTER}+)*")
_JOINING_SIGNS = str.maketrans("-_./", "    ")

# The last line has the words with which people ask about the past.
_STOP_WORDS = frozenset(
    """a about after again against all also although am an and any are aren as at be because been
    before being between both but by can cannot could couldn d did didn do does doesn doing don down
    during each even every few for from further had has have having he her here him his how i if in
    instead into is isn it its itself just ll m me more most much my no nor not of off on once only
    or other our out over own rather re really s same she should shouldn since so some such t than
    that the their them then there these they this those though through to too under until up us ve
    very was wasn we were what when where whether which while who whom why will with without won
    would you your
    decide decided discuss discussed remember talked""".split()
)


class Word(NamedTuple):
    """A word of the question."""

    #: In lower case, and without the signs that join the parts of an identifier.
    text: str
    stem: str
    #: How to find it in tool calls. None if it is only a guess that two words are written as one.
    typed: str | None
    #: The stems of its synonyms.
    synonyms: frozenset[str] = frozenset()

    @property
    def is_prefix(self) -> bool:
        """Whether longer words that start with it are related to it, as `postgresql` is."""
        return self.typed is not None and len(self.stem) >= _MIN_PREFIX_LENGTH

    def strength_in(self, text_terms: Collection[str]) -> float:
        """Return `EXACT` if a text has this word, `RELATED` if it has a related one, or else 0."""
        if self.stem in text_terms:
            return EXACT
        is_related = not self.synonyms.isdisjoint(text_terms) or (
            self.is_prefix and any(term.startswith(self.stem) for term in text_terms)
        )
        return RELATED if is_related else 0


class Occurrence(NamedTuple):
    """A word of the question in a text. `start` and `end` count characters."""

    #: The word's position in the question.
    word: int
    strength: float
    start: int
    end: int


def parse(question: str) -> list[Word]:
    """List the different words of a question. Stop words count only if it has no others."""
    plain: list[str] = []
    compounds: list[str] = []
    for piece, is_unspaced in terms.split_by_script(question):
        if is_unspaced:
            plain += terms.letter_pairs(piece) or [piece]
            continue
        for compound in _COMPOUND.findall(piece):
            spaced = terms.split_identifiers(compound.encode()).decode().translate(_JOINING_SIGNS)
            parts = spaced.casefold().split()
            plain += parts
            if len(parts) > 1:
                compounds.append(compound.casefold())
    meaningful = [text for text in plain if text not in _STOP_WORDS] or plain
    words = _by_stem([*compounds, *meaningful], is_typed=True)
    for stem, word in words.items():
        synonyms = frozenset().union(*(group for group in _synonym_groups() if stem in group))
        words[stem] = word._replace(synonyms=synonyms.difference(words))
    # What one person writes as "hard coded" or "log in", another writes as one word.
    pairs = [a + b for a, b in pairwise(plain) if _may_be_one_word(a, b)]
    return [*(_by_stem(pairs, is_typed=False) | words).values()]


def _by_stem(texts: list[str], *, is_typed: bool) -> dict[str, Word]:
    words: dict[str, Word] = {}
    for typed in texts:
        text = typed.translate(_JOINING_SIGNS).replace(" ", "")
        stems = terms.stems(text.encode()) if len(text) <= _MAX_WORD_LENGTH else []
        if len(stems) == 1 and len(words) < _MAX_WORDS:
            words.setdefault(stems[0], Word(text, stems[0], typed if is_typed else None))
    return words


def _may_be_one_word(first: str, second: str) -> bool:
    is_long_enough = min(len(first), len(second)) > 1
    has_meaning = first not in _STOP_WORDS or second not in _STOP_WORDS
    return is_long_enough and has_meaning and (first + second).isascii()


@cache
def _synonym_groups() -> list[list[str]]:
    """List the stems of the words on each line of `synonyms.txt`."""
    with open(os.path.join(os.path.dirname(__file__), "synonyms.txt"), "rb") as lines:
        return [terms.stems(line) for line in lines if not line.startswith(b"#")]


class WordFinder:
    """Finds the words of one question in short texts."""

    def __init__(self, words: Sequence[Word]) -> None:
        self._words = words
        #: Every term that is one of the words, or related to one, starts with one of these.
        self._stems = tuple(stem for word in words for stem in (word.stem, *word.synonyms))
        #: The words that each token has, with their strengths. Most tokens come again and again.
        self._in_token: dict[str, Sequence[tuple[int, float]]] = {}

    def occurrences(self, text: str) -> list[Occurrence]:
        """List each place where a text has one of the words, or a related word."""
        found = []
        offset = 0
        for piece, is_unspaced in terms.split_by_script(text):
            self._learn([piece] if is_unspaced else _IDENTIFIER.findall(piece))
            if is_unspaced:  # The piece is one token, and may be a whole sentence.
                for n, strength in self._in_token[piece]:
                    start = offset + max(piece.find(self._words[n].text), 0)
                    found.append(Occurrence(n, strength, start, start + len(self._words[n].text)))
            else:
                found += [
                    Occurrence(n, strength, offset + token.start(), offset + token.end())
                    for token in _IDENTIFIER.finditer(piece)
                    for n, strength in self._in_token[token[0]]
                ]
            offset += len(piece)
        return found

    def _learn(self, tokens: list[str]) -> None:
        """Work out which words each new token has."""
        new = set(tokens).difference(self._in_token)
        self._in_token.update(dict.fromkeys(new, ()))
        for token, term in terms.of_tokens(new):
            if term.startswith(self._stems):
                token_terms = terms.of_text(token.encode())
                strengths = enumerate(word.strength_in(token_terms) for word in self._words)
                self._in_token[token] = [(n, strength) for n, strength in strengths if strength]
