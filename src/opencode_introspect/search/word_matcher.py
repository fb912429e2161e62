"""Find a word of a ranked search in reasoning and tool calls, which have no inverted index."""

import re
from collections.abc import Iterator, Sequence

from opencode_introspect.search import terms
from opencode_introspect.search.blocks import Field
from opencode_introspect.search.matchers import LiteralMatcher, Match, Matcher, OpenedBlock, Span
from opencode_introspect.search.question import Word
from opencode_introspect.search.signatures import Requirement

_REST_OF_WORD = re.compile(rb"[a-z]{1,40}|(?<=[A-Z])[A-Z]{1,40}")


def matcher_for(word: Word) -> Matcher:
    """Return a matcher for all forms of an English word, or for any other word as it was typed."""
    typed = word.typed or word.text
    return _StemMatcher(word) if typed.isascii() and typed.isalnum() else LiteralMatcher(typed)


class _StemMatcher:
    """Searches for the letters that all forms of a word start with, and then checks the stem."""

    def __init__(self, word: Word) -> None:
        self._word = word._replace(synonyms=frozenset())
        root = word.stem
        while not word.text.startswith(root):  # A stem can end in other letters than its word.
            root = root[:-1]
        beginnings = [root or word.text]
        if word.stem.endswith("i") and word.text.startswith(word.stem[:-1]):
            root = word.stem[:-1]  # `retry` and `retries` both give `retri`.
            beginnings = [f"{root}i", f"{root}y"]
        self._root = (root or word.text).encode()
        self.requirement: Requirement = ([(text.encode(),) for text in beginnings],)

    def matches(self, block: OpenedBlock) -> Iterator[Match]:
        for field in block.fields_from(lambda start: block.lowered.find(self._root, start)):
            if span := self.first(block, field, [(field.start, field.end)]):
                yield field, *span

    def first(self, block: OpenedBlock, field: Field, spans: Sequence[Span]) -> Span | None:
        for first, last in spans:
            start = block.lowered.find(self._root, first, last)
            while start >= 0:
                if terms.starts_word(block.text, start):
                    end = start + len(self._root)
                    if rest := _REST_OF_WORD.match(block.text, end, last):
                        end = rest.end()
                    # Whether such a word is complete would tell something about the hidden text.
                    touches_hidden = field.start < first == start or end == last < field.end
                    stems = terms.stems(block.text[start:end])
                    if self._word.strength_in(stems) and not touches_hidden:
                        return start, end
                start = block.lowered.find(self._root, start + 1, last)
        return None
