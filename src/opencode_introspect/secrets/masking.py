"""Mask the secrets in a text, or in all the texts of an answer."""

from bisect import bisect_right
from collections import defaultdict
from typing import TypeVar

from opencode_introspect.search.blocks import decode
from opencode_introspect.secrets import detection, rule_set, texts
from opencode_introspect.secrets.repeats import KnownSecrets
from opencode_introspect.secrets.results import Secret
from opencode_introspect.secrets.texts import Named

Value = TypeVar("Value")


class Masker:
    """Masks secrets and counts them. Use one for each answer, and mask before shortening."""

    def __init__(self, known: KnownSecrets | None = None) -> None:
        """`known` are the secrets of the whole history, which are masked wherever they stand."""
        self.known = KnownSecrets({}) if known is None else known
        #: One value for each different secret that it has masked.
        self.masked: set[bytes] = set()
        self._new_values: dict[bytes, str] = {}

    @property
    def count(self) -> int:
        """How many different secrets it has masked."""
        return len(self.masked)

    @staticmethod
    def warm() -> None:
        """Load the rules now, so that the first answer need not wait for them."""
        rule_set.scanner()
        detection.find(b"")

    def mask(self, value: Value) -> Value:
        """A copy of a string, or of any nest of named tuples, tuples, lists and dicts, masked."""
        masked = self._masked(texts.collect(value))
        copy: Value = texts.changed(value, lambda named: masked.get(named, named[0]))
        return copy

    def _masked(self, found: list[Named]) -> dict[Named, str]:
        """The texts that change."""
        data, starts, ends = texts.joined(found)
        secrets = detection.find(data)
        for value, rule in detection.values_of(data, secrets).items():
            if value not in self.known:
                self._new_values[value] = rule
        secrets = detection.with_repeats(data, secrets, self.known, KnownSecrets(self._new_values))
        self.masked |= detection.identities(data, secrets)

        within: defaultdict[int, list[Secret]] = defaultdict(list)
        for secret in secrets:
            for n in range(bisect_right(ends, secret.start), bisect_right(starts, secret.end - 1)):
                within[n].append(secret)
        return {
            found[n]: decode(detection.covered(data, own, starts[n], ends[n]))
            for n, own in within.items()
        }
