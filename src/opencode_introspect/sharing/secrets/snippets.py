"""Snippets that are cut only after masking, so that none holds half of a secret."""

from typing import NamedTuple

from opencode_introspect.index.text.blocks import Field
from opencode_introspect.index.text.hits import Excerpt, excerpt
from opencode_introspect.sharing.secrets import finding
from opencode_introspect.sharing.secrets.repeats import Known

# How far from a match a secret that touches its snippet may start: the size of a long private key.
_REACH = 8000
_IN_SIGHT = 100


class Snippet(NamedTuple):
    excerpt: Excerpt
    masked: set[bytes]


def snippet(text: bytes, field: Field, start: int, end: int, known: Known) -> Snippet:
    """A match that touches a secret takes in its whole label."""
    first = max(field.start, start - _REACH)
    near = text[first : min(field.end, start + 2 * _REACH)]
    secrets = finding.with_repeats(near, finding.find(near), known)
    if not secrets:
        return Snippet(excerpt(text, field, start, end), set())
    start, end = start - first, min(end - first, len(near))
    for secret in secrets:
        if secret.start < end and secret.end > start:
            start, end = min(start, secret.start), max(end, secret.end)
    before, match, after = (
        finding.covered(near, secrets, *span)
        for span in ((0, start), (start, end), (end, len(near)))
    )
    masked = before + match + after
    whole = field._replace(start=0, end=len(masked))
    cut = excerpt(masked, whole, len(before), len(before) + len(match))
    shown = (s for s in secrets if s.start < end + _IN_SIGHT and s.end > start - _IN_SIGHT)
    return Snippet(cut._replace(field=field), finding.identities(near, shown))
