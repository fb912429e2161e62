"""Find secrets with all the rules together, and replace them with labels."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from contextlib import suppress
from itertools import accumulate

from opencode_introspect.model import escapes
from opencode_introspect.secrets import kingfisher, own_rules, private_keys
from opencode_introspect.secrets.own_rules import base64_text
from opencode_introspect.secrets.repeats import KnownSecrets
from opencode_introspect.secrets.results import Secret

LABEL = "[redacted "
_COLOUR = re.compile(f"({escapes.SEQUENCE})".encode())
_QUOTE_ESCAPE = re.compile(rb"""(\\\\{0,6})(?=["'])""")
# Each replacement has the length of its escape, so that no offset changes.
_ESCAPED_SPACES = {rb"\n": b"\r\n", rb"\r": b"\r\r", rb"\t": b"\t\t"}
_ESCAPED_SPACE = re.compile(rb"\\[nrt]")


class _StrippedText:
    """A text with the matches of a pattern removed, which can map offsets back to the original."""

    def __init__(self, pattern: re.Pattern[bytes], data: bytes) -> None:
        # The pattern has one group, so kept and removed pieces alternate.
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
    """Return the secrets in some UTF-8, in order and without overlaps."""
    # A program such as grep can put a colour code inside a key. A terminal would hide the code.
    uncoloured = _StrippedText(_COLOUR, data)
    text = uncoloured.text.replace(b"\0", b"\n")
    secrets = [*private_keys.find(text), *_by_own_rules(text), *kingfisher.find(text)]
    return uncoloured.in_original(merge_overlapping(secrets))


def _by_own_rules(text: bytes) -> list[Secret]:
    """Run our own rules, after undoing the escapes of any JSON that the text is inside."""
    text = _ESCAPED_SPACE.sub(lambda escape: _ESCAPED_SPACES[escape[0]], text)
    unescaped = _StrippedText(_QUOTE_ESCAPE, text)
    secrets = [
        Secret(start, end, rule)
        for start, end, rule in own_rules.find(unescaped.text)
        if rule != base64_text.NAME or find(base64_text.decode(unescaped.text[start:end]))
    ]
    return unescaped.in_original(secrets)


def with_repeats(data: bytes, secrets: list[Secret], *known: KnownSecrets) -> list[Secret]:
    """Add the repeats of known secrets, as when the model mentions a password again."""
    if not any(known):
        return secrets
    uncoloured = _StrippedText(_COLOUR, data)
    repeats = [repeat for values in known for repeat in values.find(uncoloured.text)]
    return merge_overlapping([*secrets, *uncoloured.in_original(repeats)])


def values_of(data: bytes, secrets: Iterable[Secret]) -> dict[bytes, str]:
    """Map the value of each secret to its rule's name, in order to look for it elsewhere.

    A private key counts line by line. Encoded text also gives the secrets inside it.
    """
    rule_by_value = {}
    for start, end, rule in secrets:
        value = _COLOUR.sub(b"", data[start:end])
        if rule == private_keys.RULE:
            rule_by_value.update(dict.fromkeys(private_keys.lines(value), rule))
        else:
            rule_by_value[value] = rule
        if rule == base64_text.NAME:
            with suppress(ValueError):  # It may have been merged with a secret that is not base64.
                decoded = base64_text.decode(value)
                rule_by_value.update(values_of(decoded, find(decoded)))
    return rule_by_value


def identities(data: bytes, secrets: Iterable[Secret]) -> set[bytes]:
    """Return one value for each different secret, in order to count them."""
    values = set()
    for start, end, rule in secrets:
        value = data[start:end]
        if rule == private_keys.RULE:  # Line numbers or a diff's signs do not make it another key.
            value = re.sub(rb"[^A-Za-z]+", b"", value)
        values.add(value)
    return values


def merge_overlapping(secrets: Iterable[Secret]) -> list[Secret]:
    """Join secrets that overlap. If two start together, the first one's rule names the result."""
    disjoint: list[Secret] = []
    for secret in sorted(secrets, key=lambda secret: secret.start):
        if disjoint and secret.start < disjoint[-1].end:
            disjoint[-1] = disjoint[-1]._replace(end=max(disjoint[-1].end, secret.end))
        else:
            disjoint.append(secret)
    return disjoint


def with_labels(data: bytes, secrets: Iterable[Secret], start: int, end: int) -> bytes:
    """Return `data[start:end]` with a label in place of each secret."""
    pieces = []
    for secret in secrets:
        if secret.start < end and secret.end > start:
            pieces += [data[start : secret.start], f"{LABEL}{secret.rule}]".encode()]
            start = secret.end
    return b"".join([*pieces, data[start:end]])
