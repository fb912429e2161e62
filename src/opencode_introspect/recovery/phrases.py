"""Words that several findings and plans share."""

from collections.abc import Collection, Sequence

from opencode_introspect.model.names import short_id
from opencode_introspect.support.words import count

RECOVER = "ocin recover"


def count_sessions(ids: Collection[str]) -> str:
    """Count sessions in words, as in "3 sessions"."""
    return count(len(ids), "session")


def list_short_ids(ids: Sequence[str], most: int = 5) -> str:
    """List the first few sessions by their short ids."""
    listed = " ".join(map(short_id, ids[:most]))
    return f"{listed} …" if len(ids) > most else listed


def restore_command(ids: Sequence[str]) -> str:
    """Make the `restore` command for one session, or with a placeholder for several."""
    name = short_id(ids[0]) if len(ids) == 1 else ""
    return f"ocin restore {name if name.isalnum() else 'SESSION'}"
