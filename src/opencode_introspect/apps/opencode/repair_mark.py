"""The mark that a repair leaves in a record which it changed so that a provider accepts it.

The mark names the original, so that readers show that in its place. OpenCode ignores the mark.
"""

from opencode_introspect.archive.versions import REPAIR_FIELD
from opencode_introspect.support.json_values import Json, obj


def body_digest(body: bytes) -> str:
    from hashlib import sha256  # Quick commands rarely need it.

    return sha256(body).hexdigest()[:16]


def marked(data: Json, *, original: str, refused_in: str) -> Json:
    """Return a record with the mark. `refused_in` is the id of the message with the refusal."""
    return data | {REPAIR_FIELD: {"original": original, "refusedIn": refused_in}}


def original_digest(data: Json) -> str | None:
    """Return the digest of the body that a record had before any repair, if one changed it."""
    return obj(data.get(REPAIR_FIELD)).get("original")


def was_repaired_for(data: Json, refused_in: str) -> bool:
    """Return whether a repair changed a record because of the refusal in that message."""
    return obj(data.get(REPAIR_FIELD)).get("refusedIn") == refused_in
