"""Find the database to salvage, without opening it."""

import os

from opencode_introspect.apps.opencode.sources import locate
from opencode_introspect.errors import InvalidInputError
from opencode_introspect.support.folders import tilde


def database_at(typed: str | None) -> str:
    """The database that a file, its WAL or a data folder stands for; by default the live one."""
    if typed is None:
        live = locate.installed(()).live
        name = live if live.endswith(".db") or locate.chosen_database() else locate.MAIN_DATABASE
        path = os.path.join(locate.data_folder(), name)
    else:
        path = os.path.abspath(os.path.expanduser(typed))
        if os.path.isdir(path):
            path = os.path.join(path, locate.MAIN_DATABASE)
        elif path.endswith(("-wal", "-shm")):
            path = path[: -len("-wal")]
    locate.refuse_credentials(path)
    if not (os.path.isfile(path) or os.path.isfile(f"{path}-wal")):
        fault = "is not a regular file" if os.path.exists(path) else "does not exist"
        raise InvalidInputError(
            f"{tilde(path)} {fault}, so there is nothing to salvage. Name the damaged database, "
            "or a copy of it: ocin salvage PATH"
        )
    return path
