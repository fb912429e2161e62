"""Words that several findings and plans share."""

import shlex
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


def adrift(holders: dict[int, dict[str, str]]) -> str:
    return (
        f"OpenCode (pid {', '.join(map(str, sorted(holders)))}) still uses a database that was "
        "deleted or replaced. What it writes there is lost when it stops, and its copy may be the "
        "only one."
    )


def rescue_command(holders: dict[int, dict[str, str]]) -> str:
    """It copies the deleted files out of a process, and archives them."""
    pid = min(holders)
    folder = f"~/opencode-rescued-{pid}"
    copies = (f"cp {link} {folder}/{shlex.quote(name)}" for name, link in holders[pid].items())
    return " && ".join([f"mkdir -p -m 700 {folder}", *copies, f"ocin sync {folder}"])
