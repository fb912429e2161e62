"""Turn the question of a ranked search into the words to look for."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

from opencode_introspect.search import terms

#: How well a passage has a word, if it has only a synonym or a longer word that starts with it.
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
    #: Each synonym's stem and text.
    synonyms: tuple[tuple[str, str], ...] = ()

    @property
    def is_prefix(self) -> bool:
        """Whether longer words that start with it are related to it, as `postgresql` is."""
        return self.typed is not None and len(self.stem) >= _MIN_PREFIX_LENGTH

    def forms_among(self, text_terms: Set[str]) -> Set[str]:
        """Return those of a text's terms that are this word or a related one."""
        forms = text_terms & {self.stem, *(stem for stem, _ in self.synonyms)}
        if self.is_prefix:
            return forms | {term for term in text_terms if term.startswith(self.stem)}
        return forms

    def strength_in(self, text_terms: Set[str]) -> float:
        """Return 1 if a text has this word, `RELATED` if it has a related one, and otherwise 0."""
        if self.stem in text_terms:
            return 1
        return RELATED if self.forms_among(text_terms) else 0


class Occurrence(NamedTuple):
    """A word of the question in a text. `start` and `end` count characters."""

    word: Word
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
        others = _synonyms().get(stem, {}).items()
        words[stem] = word._replace(synonyms=tuple(pair for pair in others if pair[0] not in words))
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
def _synonyms() -> dict[str, dict[str, str]]:
    """For each stem in `synonyms.txt`, return the words that share a line with it, by stem."""
    synonyms: defaultdict[str, dict[str, str]] = defaultdict(dict)
    with open(os.path.join(os.path.dirname(__file__), "synonyms.txt"), encoding="utf-8") as lines:
        for line in lines:
            if not line.startswith("#"):
                group = dict(zip(terms.stems(line.encode()), line.split(), strict=True))
                for stem in group:
                    synonyms[stem] |= group
    return synonyms


@lru_cache(maxsize=4096)
def _terms_of_token(token: str) -> set[str]:
    return terms.of_text(token.encode())


def occurrences(words: Sequence[Word], text: str) -> Iterator[Occurrence]:
    """Yield each place where a short text has one of the words, or a related word."""
    in_text = terms.of_text(text.encode(errors="replace"))
    present = [(word, forms) for word in words if (forms := word.forms_among(in_text))]
    useful = {term for _, forms in present for term in forms}
    for token, start, is_unspaced in _tokens(text):
        token_terms = useful & _terms_of_token(token)
        if not token_terms:
            continue
        for word, forms in present:
            if forms.isdisjoint(token_terms):
                continue
            strength = word.strength_in(token_terms)
            if is_unspaced:  # The token may be a whole sentence.
                word_start = start + max(token.find(word.text), 0)
                yield Occurrence(word, strength, word_start, word_start + len(word.text))
            else:
                yield Occurrence(word, strength, start, start + len(token))


def _tokens(text: str) -> Iterator[tuple[str, int, bool]]:
    """Yield each word or run of unspaced letters, with its start and whether it is such a run."""
    offset = 0
    for piece, is_unspaced in terms.split_by_script(text):
        if is_unspaced:
            yield piece, offset, True
        else:
            yield from ((m[0], offset + m.start(), False) for m in _IDENTIFIER.finditer(piece))
        offset += len(piece)
