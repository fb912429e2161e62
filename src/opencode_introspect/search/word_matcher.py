"""Find a word of a ranked search in reasoning and tool calls, which have no inverted index."""

import re
from collections.abc import Iterator, Sequence

from opencode_introspect.search import terms
from opencode_introspect.search.blocks import Field
from opencode_introspect.search.matchers import LiteralMatcher, Match, Matcher, OpenedBlock, Span
from opencode_introspect.search.question import Word
from opencode_introspect.search.signatures import Requirement

_REST_OF_WORD = re.compile(rb"(?:[a-z]{1,40}|(?<=[A-Z])[A-Z]{1,40})?")


def matcher_for(word: Word) -> Matcher:
    """Return a matcher for all forms of an English word, or for any other word as it was typed."""
    typed = word.typed or word.text
    return _StemMatcher(word) if typed.isascii() and typed.isalnum() else LiteralMatcher(typed)


class _StemMatcher:
    """Searches for the letters that all forms of a word start with, and then checks the stem."""

    def __init__(self, word: Word) -> None:
        self._word = word._replace(synonyms=())
        # A stem can end in other letters than its word: `retry` and `retries` give `retri`.
        root = word.stem.removesuffix("i") if word.text.endswith(("ies", "ied")) else word.stem
        while not word.text.startswith(root):
            root = root[:-1]
        self._root = (root or word.text).encode()
        self.requirement: Requirement = (self._root,)

    def matches(self, block: OpenedBlock) -> Iterator[Match]:
        for field in block.fields_from(lambda start: block.lowered.find(self._root, start)):
            if span := self.first(block, field, [(field.start, field.end)]):
                yield field, *span

    def first(self, block: OpenedBlock, field: Field, spans: Sequence[Span]) -> Span | None:
        for span_start, span_end in spans:
            start = block.lowered.find(self._root, span_start, span_end)
            while start >= 0:
                if start == span_start or terms.starts_word(block.text, start):
                    rest = _REST_OF_WORD.match(block.text, start + len(self._root), span_end)
                    if rest and self._word.strength_in(terms.stems(block.text[start : rest.end()])):
                        return start, rest.end()
                start = block.lowered.find(self._root, start + 1, span_end)
        return None
