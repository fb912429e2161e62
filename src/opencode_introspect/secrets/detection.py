"""All rules together."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate

from opencode_introspect.model import escapes
from opencode_introspect.secrets import own_rules, private_keys, rule_set
from opencode_introspect.secrets.repeats import KnownSecrets
from opencode_introspect.secrets.results import Secret

LABEL = "[redacted "
_COLOUR = re.compile(f"({escapes.SEQUENCE})".encode())
_QUOTE_ESCAPE = re.compile(rb"""(\\\\{0,6})(?=["'])""")
# Each is replaced by as many bytes, so that no position moves.
_ESCAPED_SPACES = {rb"\n": b"\r\n", rb"\r": b"\r\r", rb"\t": b"\t\t"}


class _Without:
    """A text without the matches of a pattern, which can tell where a place in it came from."""

    def __init__(self, pattern: re.Pattern[bytes], data: bytes) -> None:
        self._pieces = pattern.split(data)
        self.text = b"".join(self._pieces[0::2])

    def in_original(self, secrets: list[Secret]) -> list[Secret]:
        if not secrets:
            return []
        ends = list(accumulate(map(len, self._pieces[0::2])))
        removed = list(accumulate(map(len, self._pieces[1::2]), initial=0))
        return [
            Secret(
                start + removed[bisect_right(ends, start)],
                end + removed[bisect_left(ends, end)],
                rule,
            )
            for start, end, rule in secrets
        ]


def find(data: bytes) -> list[Secret]:
    """The secrets that the rules find in some UTF-8, in order and apart."""
    # A colour code, as from grep, can stand inside a key, and is not seen where the key is shown.
    shown = _Without(_COLOUR, data)
    text = shown.text.replace(b"\0", b"\n")
    found = [*private_keys.find(text), *_by_own_rules(text), *rule_set.find(text)]
    return shown.in_original(merged(found))


def _by_own_rules(text: bytes) -> list[Secret]:
    """The rules see a text that stands inside JSON as if it stood alone."""
    for escape, space in _ESCAPED_SPACES.items():
        text = text.replace(escape, space)
    unescaped = _Without(_QUOTE_ESCAPE, text)
    return unescaped.in_original(list(own_rules.find(unescaped.text)))


def with_repeats(data: bytes, secrets: list[Secret], *known: KnownSecrets) -> list[Secret]:
    """Add known secrets where no rule would see them, as when the model repeats a password."""
    if not any(known):
        return secrets
    shown = _Without(_COLOUR, data)
    repeats = [repeat for values in known for repeat in values.find(shown.text)]
    return merged([*secrets, *shown.in_original(repeats)])


def values_of(data: bytes, secrets: Iterable[Secret]) -> dict[bytes, str]:
    """The values to look for elsewhere, each with the name of its rule."""
    found = {}
    for start, end, rule in secrets:
        value = _COLOUR.sub(b"", data[start:end])
        if rule == private_keys.RULE:
            found.update(dict.fromkeys(private_keys.lines(value), rule))
        else:
            found[value] = rule
    return found


def identities(data: bytes, secrets: Iterable[Secret]) -> set[bytes]:
    """One value for each different secret, to count them by."""
    # A private key is the same one with line numbers or a diff's signs.
    return {
        re.sub(rb"[^A-Za-z]+", b"", data[start:end])
        if rule == private_keys.RULE
        else data[start:end]
        for start, end, rule in secrets
    }


def merged(secrets: Iterable[Secret]) -> list[Secret]:
    """Join those that overlap. Of two that start together, the one given first names both."""
    apart: list[Secret] = []
    for secret in sorted(secrets, key=lambda secret: secret.start):
        if apart and secret.start < apart[-1].end:
            apart[-1] = apart[-1]._replace(end=max(apart[-1].end, secret.end))
        else:
            apart.append(secret)
    return apart


def covered(data: bytes, secrets: Iterable[Secret], start: int, end: int) -> bytes:
    """A stretch of the data, with a label in place of all that is secret in it."""
    pieces = []
    for secret in secrets:
        if secret.start < end and secret.end > start:
            pieces += [data[start : secret.start], f"{LABEL}{secret.rule}]".encode()]
            start = secret.end
    return b"".join([*pieces, data[start:end]])
