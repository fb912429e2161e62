"""Hide secrets from a search, so that a hit neither shows one nor confirms a guess at one."""

import re
from collections import defaultdict
from weakref import WeakKeyDictionary

from opencode_introspect.search.blocks import Field
from opencode_introspect.search.hits import Excerpt, excerpt
from opencode_introspect.search.matchers import OpenedBlock, Span
from opencode_introspect.search.results import Hit
from opencode_introspect.search.scope import Screen
from opencode_introspect.secrets import detection, known
from opencode_introspect.secrets.masking import Masker
from opencode_introspect.secrets.results import Secret
from opencode_introspect.support.database import Database

# A snippet shows no text that is further than this from its match.
_SNIPPET_REACH = 8000
# A secret this close to the match counts as masked in the snippet.
_COUNTED_DISTANCE = 100
# What may stand before a password in one argument, as in `-pX`, `--pass=X` and `bob:X`.
_ARGUMENT_START = re.compile(rb"(?:-\w|\S*[=:/,%])?")
_MAX_ARGUMENT_START_LENGTH = 200


class SecretScreen(Screen):
    """Hides secrets from one search. Pass the search's hits through `finish`."""

    def __init__(self, index: Database, masker: Masker) -> None:
        self._masker = masker
        self._secrets_by_pack = known.secrets_by_pack(index)
        self._by_block: WeakKeyDictionary[OpenedBlock, dict[Field, list[Secret]]] = (
            WeakKeyDictionary()
        )
        self._masked_by_snippet: defaultdict[str, set[bytes]] = defaultdict(set)

    def secrets(self, block: OpenedBlock, field: Field) -> list[Secret]:
        """Return the secrets in a field, in order, with offsets into the block."""
        by_field = self._by_block.setdefault(block, {})
        if field not in by_field:
            text = block.text[field.start : field.end]
            secrets = self._find_in(block, text, has_arguments=field.kind == "input")
            by_field[field] = [
                Secret(field.start + start, field.start + end, rule) for start, end, rule in secrets
            ]
        return by_field[field]

    def suspect_fields(self, block: OpenedBlock) -> list[Field]:
        """Return the fields that may have a secret. It is much faster than checking each field."""
        secrets = self._find_in(block, block.text, has_arguments=True)
        # In a whole block, a match may start in one field and end in the next.
        positions = (position for start, end, _ in secrets for position in (start, end - 1))
        return list(dict.fromkeys(map(block.fields.at, positions))) if secrets else []

    def _find_in(self, block: OpenedBlock, text: bytes, *, has_arguments: bool) -> list[Secret]:
        """Find the secrets in a block's text, or in a piece of it."""
        in_pack = self._secrets_by_pack.get((block.block_ref.session, block.block_ref.pack))
        # If the rules found nothing in this pack, it can only contain repeats.
        secrets = [] if in_pack == {} else detection.find(text)
        if in_pack and has_arguments:
            secrets = detection.merge_overlapping([*secrets, *_in_arguments(text, in_pack)])
        return detection.with_repeats(text, secrets, self._masker.known)

    def visible(self, block: OpenedBlock, field: Field) -> list[Span]:
        """Return the spans of a field that a search may match: those between its secrets."""
        secrets = self.secrets(block, field)
        starts = [field.start, *(secret.end for secret in secrets)]
        ends = [*(secret.start for secret in secrets), field.end]
        return [(start, end) for start, end in zip(starts, ends, strict=True) if start < end]

    def excerpt(self, block: OpenedBlock, field: Field, start: int, end: int) -> Excerpt:
        """Mask the text around a match and then cut a snippet, so that no secret is cut in half."""
        first, last = max(field.start, start - _SNIPPET_REACH), min(field.end, end + _SNIPPET_REACH)
        secrets = [
            secret
            for secret in self.secrets(block, field)
            if secret.start < last and secret.end > first
        ]
        if not secrets:
            return excerpt(block.text, field, start, end)
        before, match, after = (
            detection.with_labels(block.text, secrets, *span)
            for span in ((first, start), (start, end), (end, last))
        )
        masked = before + match + after
        masked_field = field._replace(start=0, end=len(masked))
        result = excerpt(masked, masked_field, len(before), len(before) + len(match))
        nearby = (
            secret
            for secret in secrets
            if secret.start < end + _COUNTED_DISTANCE and secret.end > start - _COUNTED_DISTANCE
        )
        self._masked_by_snippet[result.snippet].update(detection.identities(block.text, nearby))
        return result._replace(field=field)

    def masked_in(self, snippet: str) -> set[bytes]:
        """Return the secrets that `excerpt` masked in a snippet."""
        return self._masked_by_snippet.get(snippet, set())

    def finish(self, hits: list[Hit]) -> list[Hit]:
        """Mask the other fields of each hit, and count the secrets in the hits' snippets."""
        finished = []
        for hit, masked in zip(hits, self._masker.mask(hits), strict=True):
            self._masker.masked.update(self.masked_in(hit.snippet))
            up_to_match_end = hit.snippet[: hit.span[1]]
            if masked.snippet.startswith(up_to_match_end):
                finished.append(masked)
            else:  # Masking moved the match, so its span would highlight the wrong text.
                finished.append(masked._replace(span=(0, 0)))
        return finished


def _in_arguments(text: bytes, values: dict[bytes, str]) -> list[Secret]:
    """Find known values at the end of a tool call's arguments.

    The index has each argument on its own line, without the name or option that marks it as secret.
    """
    secrets = []
    lines = b"\n" + text + b"\n"
    for value, rule in values.items():
        position = lines.find(value + b"\n", 1)
        while position >= 0:
            before = lines[max(position - _MAX_ARGUMENT_START_LENGTH, 0) : position]
            if _ARGUMENT_START.fullmatch(before.rpartition(b"\n")[2]):
                secrets.append(Secret(position - 1, position - 1 + len(value), rule))
            position = lines.find(value + b"\n", position + 1)
    return secrets
