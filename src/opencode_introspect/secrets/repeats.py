"""Find repeats of known secrets, including where no rule would recognise them."""

import json
import re
from base64 import b64decode, b64encode
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import quote_from_bytes, unquote_to_bytes

import re2

from opencode_introspect.secrets.own_rules import syntax, values
from opencode_introspect.secrets.results import Secret
from opencode_introspect.support.file_stamps import digest
from opencode_introspect.support.parallel import batched

_SHORTEST = 6
_LONGEST = 4000
# A shorter value, or a number, turns up inside other words and numbers by chance.
_MIN_LENGTH_INSIDE_WORDS = 8
_BYTES_PER_PATTERN = 200_000
# A label is matched first, so that no value is found inside it.
_LABEL = rb"\[redacted [\w-]+\]"
_ELLIPSIS = re2.compile(rb'[^\s.](?:\.\.\.|\xe2\x80\xa6)(?:["`\n]|$)', syntax.options())
_WORD_START = re.compile(rb"(?<![A-Za-z0-9])\S")
_MIN_TRUNCATED_LENGTH = 4
_MAX_TRUNCATED_LENGTH = 300


def is_distinctive(value: bytes) -> bool:
    """Tell whether another occurrence of a value is likely to be the same secret."""
    return _SHORTEST <= len(value) <= _LONGEST and not values.is_common_word(value)


class KnownSecrets:
    """A set of secrets to search for, each with the name of the rule that found it."""

    def __init__(self, secrets: Mapping[bytes, str], words: frozenset[bytes] = frozenset()) -> None:
        """`words` are values that are also ordinary words, and so are not searched for."""
        self._words = words
        self._rule_by_value: dict[bytes, str] = {}
        for value, rule in secrets.items():
            if value not in words:
                forms = filter(is_distinctive, _encoded_forms(value))
                self._rule_by_value.update(dict.fromkeys(forms, rule))

    def __bool__(self) -> bool:
        return bool(self._rule_by_value)

    def __contains__(self, value: bytes) -> bool:
        return value in self._rule_by_value or value in self._words

    @property
    def stamp(self) -> str:
        """Changes when the secrets do."""
        return digest(repr((sorted(self._rule_by_value.items()), sorted(self._words))))

    def find(self, data: bytes) -> Iterator[Secret]:
        """Yield each repeat of a secret, whether plain or encoded."""
        for pattern in self._patterns:
            for match in pattern.finditer(data):
                start, end = match.span()
                rule = self._rule_by_value.get(data[start:end])
                if rule and not _is_coincidence(data, start, end):
                    yield Secret(start, end, rule)
        if self._rule_by_value:
            yield from self._find_truncated(data)

    def _find_truncated(self, data: bytes) -> Iterator[Secret]:
        """Yield the start of a secret just before an ellipsis, as in a shortened title."""
        previous = 0
        for ellipsis in _ELLIPSIS.finditer(data):
            end = ellipsis.start() + 1
            if data[max(end - _MIN_TRUNCATED_LENGTH, 0) : end] in self._truncated_endings:
                start = max(end - _MAX_TRUNCATED_LENGTH, previous)
                if secret := self._truncated_in(data, start, end):
                    yield secret
            previous = ellipsis.end()

    def _truncated_in(self, data: bytes, start: int, end: int) -> Secret | None:
        """Return the longest start of a secret with which `data[start:end]` ends."""
        for word in _WORD_START.finditer(data, start, end):
            prefix = data[word.start() : end]
            index = bisect_left(self._sorted_values, prefix)
            candidate = self._sorted_values[index] if index < len(self._sorted_values) else b""
            if candidate.startswith(prefix) and _reveals_something(prefix):
                return Secret(word.start(), end, self._rule_by_value[candidate])
        return None

    @cached_property
    def _truncated_endings(self) -> set[bytes]:
        """The last few bytes of every truncated secret. They rule out most ellipses at once."""
        return {
            value[end - _MIN_TRUNCATED_LENGTH : end]
            for value in self._rule_by_value
            for end in range(_MIN_TRUNCATED_LENGTH, min(len(value), _MAX_TRUNCATED_LENGTH) + 1)
        }

    @cached_property
    def _sorted_values(self) -> list[bytes]:
        return sorted(self._rule_by_value)

    @cached_property
    def _patterns(self) -> list[Any]:
        # In reverse order a value comes before its own prefixes, so the longest one matches.
        batches = batched(reversed(self._sorted_values), len, _BYTES_PER_PATTERN)
        return [
            re2.compile(b"|".join([_LABEL, *map(re2.escape, batch)]), syntax.options())
            for batch in batches
        ]


def _encoded_forms(value: bytes) -> set[bytes]:
    """Return a value as it is, and as it is written in a URL, in JSON and in base64."""
    plain = {value, unquote_to_bytes(value)}
    with suppress(ValueError):  # Kubernetes stores its secrets as base64.
        decoded = b64decode(value, validate=True).removesuffix(b"\n")
        if re.fullmatch(rb"[!-~]+", decoded) and values.is_unusual_password(decoded):
            plain.add(decoded)
    in_urls = {quote_from_bytes(text, safe="").encode() for text in plain}
    in_json = {json.dumps(text.decode(errors="replace"))[1:-1].encode() for text in plain}
    # `echo X | base64` encodes a line break too.
    in_base64 = {b64encode(value + end).rstrip(b"=") for end in (b"", b"\n")}
    return plain | in_urls | in_json | (in_base64 if is_distinctive(value) else set())


def _reveals_something(prefix: bytes) -> bool:
    """Tell whether a secret's start is more than a common word or a prefix such as `ghp_`."""
    is_key_prefix = re.fullmatch(rb"[a-z]{2,4}[_-](?:[a-z]{2,4}[_-])?", prefix)
    return len(prefix) >= _MIN_TRUNCATED_LENGTH and not (
        is_key_prefix or values.is_common_word(prefix)
    )


def _is_coincidence(data: bytes, start: int, end: int) -> bool:
    """Tell whether a short or numeric value is only a part of a longer word or number."""
    if end - start >= _MIN_LENGTH_INSIDE_WORDS and not data[start:end].isdigit():
        return False
    before = data[max(start - 2, 0) : start]
    follows_word = before[-1:].isalnum() and before not in (rb"\n", rb"\t", b"-p")
    return follows_word or data[end : end + 1].isalnum()
