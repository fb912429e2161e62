"""Words that several findings and plans share."""

from collections.abc import Collection, Sequence

from opencode_introspect.model.names import short_id
from opencode_introspect.support.words import count

RECOVER = "ocin recover"


def sessions(ids: Collection[str]) -> str:
    return count(len(ids), "session")


def named(ids: Sequence[str], most: int = 5) -> str:
    return " ".join(map(short_id, ids[:most])) + " …" * (len(ids) > most)


def restore_command(ids: Sequence[str]) -> str:
    """With several sessions, the choice is the user's."""
    name = short_id(ids[0]) if len(ids) == 1 else ""
    return f"ocin restore {name if name.isalnum() else 'SESSION'}"
