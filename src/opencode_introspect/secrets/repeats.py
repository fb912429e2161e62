"""Find known secrets again, wherever they stand."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any
from urllib.parse import quote_from_bytes, unquote_to_bytes

import re2

from opencode_introspect.secrets.own_rules import syntax, values
from opencode_introspect.secrets.results import Secret
from opencode_introspect.support.parallel import batched

_SHORTEST, _LONGEST = 6, 4000
# A shorter value, or a number, turns up inside other words and numbers by chance.
_SHORTEST_INSIDE_WORDS = 8
_BYTES_PER_PATTERN = 200_000
# A label is matched first, so that no value is found inside it.
_LABEL = rb"\[redacted [\w-]+\]"
_ELLIPSIS = re2.compile(rb'[^\s.](?:\.\.\.|\xe2\x80\xa6)(?:["`\n]|$)', syntax.options())
_WORD_START = re.compile(rb"(?<![A-Za-z0-9])\S")
_SHORTEST_CUT, _LONGEST_CUT = 4, 300


def is_worth_finding(value: bytes) -> bool:
    """Whether a repeat of the value is likely to mean the secret."""
    return _SHORTEST <= len(value) <= _LONGEST and not values.is_common_word(value)


class KnownSecrets:
    """Some secrets, each with the name of its rule."""

    def __init__(self, secrets: Mapping[bytes, str], words: frozenset[bytes] = frozenset()) -> None:
        """`words` are values that are also ordinary words, and so are not looked for."""
        self._words = words
        self._rules = {
            spelling: rule
            for value, rule in secrets.items()
            if value not in words
            for spelling in _spellings(value)
            if is_worth_finding(spelling)
        }

    def __bool__(self) -> bool:
        return bool(self._rules)

    def __contains__(self, value: bytes) -> bool:
        return value in self._rules or value in self._words

    def find(self, data: bytes) -> Iterator[Secret]:
        for pattern in self._patterns:
            for match in pattern.finditer(data):
                start, end = match.span()
                rule = self._rules.get(data[start:end])
                if rule and not _is_chance(data, start, end):
                    yield Secret(start, end, rule)
        if self._rules:
            yield from self._cut_short(data)

    def _cut_short(self, data: bytes) -> Iterator[Secret]:
        """The start of a secret at the end of a shortened text, such as a title or a quote."""
        previous = 0
        for ellipsis in _ELLIPSIS.finditer(data):
            end = ellipsis.start() + 1
            for word in _WORD_START.finditer(data, max(end - _LONGEST_CUT, previous), end):
                piece = data[word.start() : end]
                place = bisect_left(self._sorted, piece)
                whole = self._sorted[place] if place < len(self._sorted) else b""
                if whole.startswith(piece) and _is_telling(piece):
                    yield Secret(word.start(), end, self._rules[whole])
                    break
            previous = ellipsis.end()

    @cached_property
    def _sorted(self) -> list[bytes]:
        return sorted(self._rules)

    @cached_property
    def _patterns(self) -> list[Any]:
        # In reverse order a value comes before its own prefixes, so the longest one matches.
        batches = batched(reversed(self._sorted), len, _BYTES_PER_PATTERN)
        return [
            re2.compile(b"|".join([_LABEL, *map(re2.escape, batch)]), syntax.options())
            for batch in batches
        ]


def _spellings(value: bytes) -> set[bytes]:
    """A value as it is, and as it stands in a URL and in JSON."""
    if value.isalnum():
        return {value}
    plain = {value, unquote_to_bytes(value)}
    in_urls = {quote_from_bytes(text, safe="").encode() for text in plain}
    in_json = {json.dumps(text.decode(errors="replace"))[1:-1].encode() for text in plain}
    return plain | in_urls | in_json


def _is_telling(piece: bytes) -> bool:
    """It is more than a word, or than the prefix that all keys of a kind share, as in `ghp_...`."""
    is_key_prefix = re.fullmatch(rb"[a-z]{2,4}[_-](?:[a-z]{2,4}[_-])?", piece)
    return len(piece) >= _SHORTEST_CUT and not (is_key_prefix or values.is_common_word(piece))


def _is_chance(data: bytes, start: int, end: int) -> bool:
    if end - start >= _SHORTEST_INSIDE_WORDS and not data[start:end].isdigit():
        return False
    before = data[max(start - 2, 0) : start]
    follows_word = before[-1:].isalnum() and before not in (rb"\n", rb"\t", b"-p")
    return follows_word or data[end : end + 1].isalnum()
