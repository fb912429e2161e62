"""Hide secrets from a search, so that a hit neither shows one nor confirms a guess at one."""

import re
from collections import defaultdict
from weakref import WeakKeyDictionary

from opencode_introspect.search.block_scan import Screen
from opencode_introspect.search.blocks import Field
from opencode_introspect.search.hits import Excerpt, excerpt
from opencode_introspect.search.matchers import OpenedBlock, Span
from opencode_introspect.search.results import Hit
from opencode_introspect.secrets import detection, known
from opencode_introspect.secrets.masking import Masker
from opencode_introspect.secrets.results import Secret
from opencode_introspect.support.database import Database

# A snippet shows no text that is further than this from its match.
_REACH = 8000
_IN_SIGHT = 100
# What may stand before a password in one argument, as in `-pX`, `--pass=X` and `bob:X`.
_ARGUMENT_START = re.compile(rb"(?:-\w|\S*[=:/,%])?")
_LONGEST_ARGUMENT_START = 200


class SecretScreen(Screen):
    """Use one for each search, and pass its hits through `finish`."""

    def __init__(self, index: Database, masker: Masker) -> None:
        self._masker = masker
        self._by_pack = known.secrets_by_pack(index)
        self._found: WeakKeyDictionary[OpenedBlock, dict[Field, list[Secret]]] = WeakKeyDictionary()
        self._in_snippets: defaultdict[str, set[bytes]] = defaultdict(set)

    def secrets(self, block: OpenedBlock, field: Field) -> list[Secret]:
        """The secrets in a field, in order, by their places in the block."""
        found = self._found.setdefault(block, {})
        if field not in found:
            found[field] = [
                Secret(field.start + start, field.start + end, rule)
                for start, end, rule in self._find(block, field)
            ]
        return found[field]

    def may_have_secrets(self, block: OpenedBlock) -> bool:
        """A test of a whole block, which is far quicker than one of each field."""
        is_clean = self._by_pack.get((block.place.session, block.place.pack)) == {}
        return not is_clean or any(self._masker.known.find(block.text))

    def _find(self, block: OpenedBlock, field: Field) -> list[Secret]:
        text = block.text[field.start : field.end]
        in_pack = self._by_pack.get((block.place.session, block.place.pack))
        # Where the rules have found nothing before, only a repeat can be.
        found = [] if in_pack == {} else detection.find(text)
        if in_pack and field.kind == "input":
            found = detection.merged([*found, *_in_arguments(text, in_pack)])
        return detection.with_repeats(text, found, self._masker.known)

    def visible(self, block: OpenedBlock, field: Field) -> list[Span]:
        secrets = self.secrets(block, field)
        starts = [field.start, *(secret.end for secret in secrets)]
        ends = [*(secret.start for secret in secrets), field.end]
        return [(start, end) for start, end in zip(starts, ends, strict=True) if start < end]

    def excerpt(self, block: OpenedBlock, field: Field, start: int, end: int) -> Excerpt:
        """A snippet that is cut only after masking, so that it holds no half of a secret."""
        first, last = max(field.start, start - _REACH), min(field.end, end + _REACH)
        secrets = [s for s in self.secrets(block, field) if s.start < last and s.end > first]
        if not secrets:
            return excerpt(block.text, field, start, end)
        before, match, after = (
            detection.covered(block.text, secrets, *span)
            for span in ((first, start), (start, end), (end, last))
        )
        masked = before + match + after
        whole = field._replace(start=0, end=len(masked))
        cut = excerpt(masked, whole, len(before), len(before) + len(match))
        shown = (s for s in secrets if s.start < end + _IN_SIGHT and s.end > start - _IN_SIGHT)
        self._in_snippets[cut.snippet].update(detection.identities(block.text, shown))
        return cut._replace(field=field)

    def finish(self, hits: list[Hit]) -> list[Hit]:
        """Mask the rest of each hit, and count the secrets in these hits' snippets."""
        for hit in hits:
            self._masker.masked.update(self._in_snippets.get(hit.snippet, ()))
        return [
            new if new.snippet.startswith(old.snippet[: old.span[1]]) else new._replace(span=(0, 0))
            for old, new in zip(hits, self._masker.mask(hits), strict=True)
        ]


def _in_arguments(text: bytes, values: dict[bytes, str]) -> list[Secret]:
    """The values that end an argument of a tool call.

    The index has each argument on a line, without the name or the option that marks it as a secret.
    """
    found = []
    lines = b"\n" + text + b"\n"
    for value, rule in values.items():
        position = lines.find(value + b"\n", 1)
        while position >= 0:
            before = lines[max(position - _LONGEST_ARGUMENT_START, 0) : position]
            if _ARGUMENT_START.fullmatch(before.rpartition(b"\n")[2]):
                found.append(Secret(position - 1, position - 1 + len(value), rule))
            position = lines.find(value + b"\n", position + 1)
    return found
