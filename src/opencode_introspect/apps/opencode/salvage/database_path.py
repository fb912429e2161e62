"""Find the database to salvage, without opening it."""

import os

from opencode_introspect.apps.opencode.sources import locate
from opencode_introspect.errors import InvalidInputError
from opencode_introspect.support.folders import tilde


def resolve_database(user_path: str | None) -> str:
    """Return the path of the database that the user means.

    The user can name the database, its WAL or its data folder. None means the database in use.
    """
    if user_path is None:
        name = locate.find_installed(()).live
        if not (name.endswith(".db") or locate.chosen_database()):
            name = locate.MAIN_DATABASE
        path = os.path.join(locate.data_folder(), name)
    else:
        path = os.path.abspath(os.path.expanduser(user_path))
        if os.path.isdir(path):
            path = os.path.join(path, locate.MAIN_DATABASE)
        elif path.endswith(("-wal", "-shm")):
            path = path[: -len("-wal")]
    locate.refuse_credentials(path)
    if not (os.path.isfile(path) or os.path.isfile(f"{path}-wal")):
        problem = "is not a regular file" if os.path.exists(path) else "does not exist"
        raise InvalidInputError(
            f"{tilde(path)} {problem}, so there is nothing to salvage. Name the damaged database, "
            "or a copy of it: ocin salvage PATH"
        )
    return path
