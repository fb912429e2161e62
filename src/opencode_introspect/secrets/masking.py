"""Mask the secrets in a text, or in all the texts of an answer."""

from bisect import bisect_right
from collections import defaultdict
from typing import TypeVar

from opencode_introspect.search.blocks import decode
from opencode_introspect.secrets import detection, kingfisher, texts
from opencode_introspect.secrets.repeats import KnownSecrets
from opencode_introspect.secrets.results import Secret
from opencode_introspect.secrets.texts import TextInContext

Value = TypeVar("Value")


class Masker:
    """Masks secrets and counts them. Use one for each answer, and mask before shortening."""

    def __init__(self, known: KnownSecrets | None = None) -> None:
        """`known` are the secrets of the whole history, which are masked wherever they appear."""
        self.known = KnownSecrets({}) if known is None else known
        #: One value for each different secret that it has masked.
        self.masked: set[bytes] = set()
        # Secrets that only this masker has seen. It masks their repeats in later values too.
        self._new_values: dict[bytes, str] = {}

    @property
    def count(self) -> int:
        """How many different secrets it has masked."""
        return len(self.masked)

    @staticmethod
    def warm() -> None:
        """Load the rules now, so that the first answer need not wait for them."""
        kingfisher.scanner()
        detection.find(b"")

    def mask(self, value: Value) -> Value:
        """Return a masked copy of a string, or of nested named tuples, tuples, lists and dicts."""
        masked = self._masked_texts(texts.collect(value))

        def replace(text_in_context: TextInContext) -> str:
            text, _ = text_in_context
            return masked.get(text_in_context, text)

        copy: Value = texts.map_texts(value, replace)
        return copy

    def _masked_texts(self, collected: list[TextInContext]) -> dict[TextInContext, str]:
        """Scan all texts in one pass, and return the masked version of each that has a secret."""
        data, starts, ends = texts.join_texts(collected)
        secrets = detection.find(data)
        for value, rule in detection.values_of(data, secrets).items():
            if value not in self.known:
                self._new_values[value] = rule
        secrets = detection.with_repeats(data, secrets, self.known, KnownSecrets(self._new_values))
        self.masked |= detection.identities(data, secrets)

        secrets_by_text: defaultdict[int, list[Secret]] = defaultdict(list)
        for secret in secrets:
            first = bisect_right(ends, secret.start)
            after_last = bisect_right(starts, secret.end - 1)
            for index in range(first, after_last):
                secrets_by_text[index].append(secret)
        return {
            collected[index]: decode(
                detection.with_labels(data, in_text, starts[index], ends[index])
            )
            for index, in_text in secrets_by_text.items()
        }
