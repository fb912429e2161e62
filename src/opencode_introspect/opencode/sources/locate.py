"""Find the sources: in OpenCode's own data folder, or at a path that the user names."""

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.opencode.sources.database import DatabaseSource
from opencode_introspect.opencode.values import label
from opencode_introspect.support.folders import data_home, tilde

if TYPE_CHECKING:
    from opencode_introspect.model.sources import Source

MAIN_DATABASE = "opencode.db"
# Forks that keep the format name their databases after themselves.
_DATABASE_STEMS = ("opencode", "kilo", "mimocode")
_EXPORT_ENDINGS = (".json", ".jsonl", ".txt", ".ndjson")
_CREDENTIAL_NAMES = ("auth.json", "mcp-auth.json", "service.json")
_NOT_EXPORT_FOLDERS = ("node_modules", "share", "session_share", "storage", "snapshot")
_JSON_LAYOUTS = ("storage", "project")


class Found(NamedTuple):
    sources: list["Source"]
    #: The name of the one that OpenCode uses now, or "".
    live: str


def data_folder() -> str:
    return os.path.join(data_home(), "opencode")


def chosen_database() -> str | None:
    """The database that `$OPENCODE_DB` names."""
    chosen = os.environ.get("OPENCODE_DB")
    if not chosen or chosen == ":memory:":
        return None
    return os.path.normpath(os.path.join(data_folder(), chosen))


def installed(watched: Iterable[str]) -> Found:
    """All of OpenCode's data, and the sources that were `watched` before, there or not.

    A source in the data folder is named by its path from there, so that a home can move.
    """
    folder, chosen = data_folder(), chosen_database()
    present, watched = stores_in(folder), list(watched)
    if os.path.isdir(folder) and not os.access(folder, os.R_OK | os.X_OK):
        present = [MAIN_DATABASE]  # Reading it will say what is wrong.
    live = next(iter(present), "")
    if live in _JSON_LAYOUTS:  # An OpenCode that had a database does not go back to its old files.
        live = next((name for name in watched if name.startswith(_DATABASE_STEMS)), live)
        live = MAIN_DATABASE if MAIN_DATABASE in watched else live
    if chosen:
        live = _name(chosen).removeprefix(_name(folder) + os.sep)
        present += [live] if os.path.exists(chosen) else []
    names = dict.fromkeys([*present, *watched])
    return Found([_store(name, os.path.join(folder, name), folder, live) for name in names], live)


def given(paths: Iterable[str]) -> Found:
    """The sources at some paths: data folders, databases, export files or folders of exports."""
    sources: dict[str, Source] = {}
    live = ""
    for typed in paths:
        path = os.path.abspath(os.path.expanduser(typed))
        if not os.path.exists(path):
            raise InvalidInputError(
                f"{typed} does not exist. Name a data folder, a database, an export file or a "
                "folder of exports."
            )
        found = list(_in_folder(path)) if os.path.isdir(path) else [_file(path)]
        if not found:
            raise InvalidInputError(
                f"{tilde(path)} holds no OpenCode database, no `storage` folder and no export "
                f"files. OpenCode's own data folder is usually {tilde(data_folder())}."
            )
        live = live or found[0].name * (not found[0].name.lower().endswith(_EXPORT_ENDINGS))
        sources |= {source.name: source for source in found}
    return Found(list(sources.values()), live)


def hazards(found: Found) -> Iterator[str]:
    """What the user should know at once, as the next start of OpenCode would make it worse."""
    for source in found.sources:
        if isinstance(source, DatabaseSource) and source.is_empty_beside_wal():
            yield (
                f"{tilde(source.path)} is empty or missing, and its WAL may hold sessions. Keep "
                "OpenCode closed, as it would delete the WAL, and run `ocin salvage`."
            )


def _name(path: str) -> str:
    return str(label(path))


def stores_in(folder: str) -> list[str]:
    """The stores in a data folder, the one that OpenCode would use first."""
    try:
        entries = os.listdir(folder)
    except OSError:
        return []

    def precedence(name: str) -> tuple[bool, float]:
        return name[:-3] not in _DATABASE_STEMS, -_written(os.path.join(folder, name))

    files = {name.removesuffix("-wal") for name in entries}
    databases = [n for n in files if n.endswith(".db") and n.startswith(_DATABASE_STEMS)]
    stores = sorted(databases, key=precedence) if len(databases) > 1 else databases
    # Later versions keep other things under `storage`, so the folder alone proves nothing.
    if any(os.path.isdir(f"{folder}/storage/{name}") for name in ("session", "message")):
        stores.append("storage")
    if "project" in entries and _has_project_layout(f"{folder}/project"):
        stores.append("project")
    return stores


def _has_project_layout(folder: str) -> bool:
    projects = os.listdir(folder) if os.path.isdir(folder) else []
    return any(os.path.isdir(f"{folder}/{name}/storage/session") for name in projects)


def _store(name: str, path: str, spill_folder: str, live: str) -> "Source":
    layout = os.path.basename(path)
    if layout not in _JSON_LAYOUTS:
        return DatabaseSource(name, path, spill_folder)
    from opencode_introspect.opencode.sources.json_files import JsonSource
    from opencode_introspect.opencode.sources.layouts import ProjectLayout, SharedLayout

    kind = SharedLayout if layout == "storage" else ProjectLayout
    # Someone who goes back to 1.1 has it write beside a database that no longer changes.
    is_newer = _written(f"{path}/part") > _written(os.path.join(spill_folder, live)) > 0
    return JsonSource(name, kind(path), in_use=name == live or is_newer)


def _written(path: str) -> float:
    """When a folder, or a database or its WAL, last changed. 0 if it is missing."""
    return max((os.path.getmtime(p) for p in (path, f"{path}-wal") if os.path.exists(p)), default=0)


def _in_folder(path: str) -> Iterator["Source"]:
    """A data folder, a home or other folder that has one, its `storage`, or else any exports."""
    for folder in (path, f"{path}/data", f"{path}/opencode", f"{path}/.local/share/opencode"):
        if stores := [os.path.normpath(os.path.join(folder, name)) for name in stores_in(folder)]:
            yield from (_store(_name(store), store, folder, _name(stores[0])) for store in stores)
            return
    parent, own_name = os.path.split(path)
    if own_name in _JSON_LAYOUTS and own_name in stores_in(parent):
        yield _store(_name(path), path, parent, _name(path))
        return

    from opencode_introspect.opencode.sources.exports import ExportSource

    for folder, folders, files in os.walk(path):
        folders[:] = sorted(f for f in folders if f[0] != "." and f not in _NOT_EXPORT_FOLDERS)
        for name in sorted(files):
            file = os.path.join(folder, name)
            if name.endswith(".db") and folder == path:
                yield DatabaseSource(_name(file), file)
            elif name.lower().endswith(_EXPORT_ENDINGS) and not holds_credentials(file):
                yield ExportSource(_name(file), file, optional=True)


def holds_credentials(path: str) -> bool:
    return os.path.basename(os.path.realpath(path)) in _CREDENTIAL_NAMES


def _file(path: str) -> "Source":
    if holds_credentials(path):
        raise InvalidInputError(f"{tilde(path)} holds credentials, and ocin never reads those.")
    if not os.path.isfile(path):
        raise InvalidInputError(f"{path} is not a regular file. Save it to one, and name that.")
    if path.endswith((".db", ".sqlite", ".sqlite3")) or _starts_as_database(path):
        database = DatabaseSource(_name(path), path)
        database.require_sessions_table()
        return database

    from opencode_introspect.opencode.sources.exports import ExportSource

    return ExportSource(_name(path), path)


def _starts_as_database(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            return file.read(16) == b"SQLite format 3\0"
    except OSError as error:
        raise InvalidInputError(f"Cannot read {tilde(path)}: {error.strerror}.") from error
