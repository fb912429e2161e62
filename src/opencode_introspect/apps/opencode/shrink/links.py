"""Name a work file on another disk, and recognise a link that leads to one. See `swap`."""

import os

from opencode_introspect.support.folders import tilde

_WORK_PREFIX = "ocin-shrunk-"
_MAX_LINKS = 40


def new_work_path(folder: str) -> str:
    return os.path.join(folder, f"{_WORK_PREFIX}{os.urandom(4).hex()}.sqlite")


def link_to_work_file(path: str) -> str | None:
    """Return the link that an interrupted run left in the database's place, if there is one.

    It is not `path` itself if the user keeps the database elsewhere, behind a link of their own.
    """
    for _ in range(_MAX_LINKS):
        if not os.path.islink(path):
            break
        target = os.path.join(os.path.dirname(path), os.readlink(path))
        if os.path.basename(target).startswith(_WORK_PREFIX):
            return path
        path = target
    return None


def missing_target_advice(path: str) -> str | None:
    """Say what to do if such a link leads nowhere, as when the other disk was unplugged."""
    if not link_to_work_file(path) or os.path.exists(path):
        return None
    return (
        f"An interrupted `ocin shrink` left the database at {tilde(os.path.realpath(path))}, which "
        "is missing. Connect that disk before you start OpenCode, and run `ocin shrink --apply`. "
        "If the file is lost, run `ocin recover --apply` first."
    )
