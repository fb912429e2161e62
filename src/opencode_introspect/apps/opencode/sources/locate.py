"""Find the sources: in OpenCode's own data folder, or at a path that the user names."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from opencode_introspect.apps.opencode.environment import database_switches
from opencode_introspect.apps.opencode.sources.database import DatabaseSource
from opencode_introspect.apps.opencode.values import label
from opencode_introspect.errors import InvalidInputError, SourceError
from opencode_introspect.model.sources import FoundSources
from opencode_introspect.support.folders import data_home, tilde

if TYPE_CHECKING:
    from opencode_introspect.model.sources import Source

MAIN_DATABASE = "opencode.db"
# Forks that keep the format name their databases after themselves.
_DATABASE_STEMS = ("opencode", "kilo", "mimocode")
_EXPORT_ENDINGS = (".json", ".jsonl", ".txt", ".ndjson")
_DATABASE_ENDINGS = (".db", ".sqlite", ".sqlite3")
_NOT_EXPORT_FOLDERS = ("node_modules", "share", "session_share", "storage", "snapshot")
_JSON_LAYOUTS = ("storage", "project")
_MOST_NAMED = 3


def data_folder() -> str:
    return os.path.join(data_home(), "opencode")


def chosen_database() -> str | None:
    """The database that `$OPENCODE_DB` names."""
    chosen = os.environ.get("OPENCODE_DB")
    if not chosen or chosen == ":memory:":
        return None
    return os.path.normpath(os.path.join(data_folder(), chosen))


def installed(watched: Iterable[str]) -> FoundSources:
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
    if live.startswith("opencode-") and database_switches():
        live = MAIN_DATABASE
    if chosen:
        live = _name(chosen).removeprefix(_name(folder) + os.sep)
        present += [live] if os.path.exists(chosen) else []
    names = dict.fromkeys([*present, *watched])
    sources = [_store(name, os.path.join(folder, name), folder, live) for name in names]
    return FoundSources(sources, live, tuple(_warnings(sources, unopened=[])))


def given(paths: Iterable[str]) -> FoundSources:
    """The sources at some paths: data folders, databases, export files or folders of exports."""
    from opencode_introspect.apps.opencode.sources.exports import ExportSource

    sources: dict[str, Source] = {}
    unopened: list[str] = []
    live = ""
    for typed in paths:
        path = os.path.abspath(os.path.expanduser(typed))
        if not os.path.exists(path):
            raise InvalidInputError(
                f"{typed} does not exist. Name a data folder, a database, an export file or a "
                "folder of exports."
            )
        found = list(_in_folder(path, unopened)) if os.path.isdir(path) else [_file(path)]
        if not found:
            raise InvalidInputError(
                f"{tilde(path)} holds no OpenCode database, no `storage` folder and no export "
                f"files. OpenCode's own data folder is usually {tilde(data_folder())}."
                + (f" {_not_opened(unopened)}" if unopened else "")
            )
        if not (live or isinstance(found[0], ExportSource)):
            live = found[0].name
        sources |= {source.name: source for source in found}
    return FoundSources(list(sources.values()), live, tuple(_warnings(sources.values(), unopened)))


def _warnings(sources: Iterable["Source"], unopened: Sequence[str]) -> Iterator[str]:
    """What the user should know at once: files left out, and a WAL that OpenCode would delete."""
    if unopened:
        yield _not_opened(unopened)
    for source in sources:
        if isinstance(source, DatabaseSource) and source.is_empty_beside_wal():
            yield (
                f"{tilde(source.path)} is empty or missing, and its WAL may hold sessions. Keep "
                "OpenCode closed, as it would delete the WAL, and run `ocin salvage`."
            )


def _not_opened(paths: Sequence[str]) -> str:
    more = f" and {len(paths) - _MOST_NAMED} more" if len(paths) > _MOST_NAMED else ""
    return (
        f"Did not open what may hold credentials: {', '.join(map(tilde, paths[:_MOST_NAMED]))}"
        f"{more}. To read an export among them, give its own path."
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
    from opencode_introspect.apps.opencode.sources.json_files import JsonSource
    from opencode_introspect.apps.opencode.sources.layouts import ProjectLayout, SharedLayout

    kind = SharedLayout if layout == "storage" else ProjectLayout
    # Someone who goes back to 1.1 has it write beside a database that no longer changes.
    is_newer = _written(f"{path}/part") > _written(os.path.join(spill_folder, live)) > 0
    return JsonSource(name, kind(path), in_use=name == live or is_newer)


def _written(path: str) -> float:
    """When a folder, or a database or its WAL, last changed. 0 if it is missing."""
    return max((os.path.getmtime(p) for p in (path, f"{path}-wal") if os.path.exists(p)), default=0)


def _in_folder(path: str, unopened: list[str]) -> Iterator["Source"]:
    """A data folder, a home or other folder that has one, its `storage`, or else any exports.

    The files that may hold credentials are added to `unopened`.
    """
    for folder in (path, f"{path}/data", f"{path}/opencode", f"{path}/.local/share/opencode"):
        if stores := [os.path.normpath(os.path.join(folder, name)) for name in stores_in(folder)]:
            yield from (_store(_name(store), store, folder, _name(stores[0])) for store in stores)
            return
    parent, own_name = os.path.split(path)
    if own_name in _JSON_LAYOUTS and own_name in stores_in(parent):
        yield _store(_name(path), path, parent, _name(path))
        return

    from opencode_introspect.apps.opencode.sources.credentials import may_hold_credentials
    from opencode_introspect.apps.opencode.sources.exports import ExportSource

    for file in _candidates(path):
        if may_hold_credentials(file):
            unopened.append(file)
        elif not file.endswith(".db") or _starts_as_export(file):
            yield ExportSource(_name(file), file, optional=True)
        elif not _is_foreign(database := DatabaseSource(_name(file), file)):
            yield database


def _candidates(root: str) -> Iterator[str]:
    """The regular files whose ending fits: databases in a folder, and exports in or below it."""
    for folder, folders, files in os.walk(root):
        folders[:] = sorted(f for f in folders if f[0] != "." and f not in _NOT_EXPORT_FOLDERS)
        for name in sorted(files):
            fits = name.lower().endswith(_EXPORT_ENDINGS) or (
                name.endswith(".db") and folder == root
            )
            if fits and os.path.isfile(file := os.path.join(folder, name)):
                yield file


def refuse_credentials(path: str) -> None:
    from opencode_introspect.apps.opencode.sources.credentials import holds_credentials

    if holds_credentials(path):
        raise InvalidInputError(f"{tilde(path)} holds credentials, and ocin never reads those.")


def _file(path: str) -> "Source":
    """A database or an export. The content decides, unless it is too damaged to."""
    from opencode_introspect.apps.opencode.sources.exports import ExportSource

    refuse_credentials(path)
    if not os.path.isfile(path):
        raise InvalidInputError(f"{path} is not a regular file. Save it to one, and name that.")
    if path.endswith(_DATABASE_ENDINGS):
        is_export = _starts_as_export(path)
    else:
        is_export = not _start(path).startswith(b"SQLite format 3\0")
    if is_export:
        return ExportSource(_name(path), path)
    if _is_foreign(database := DatabaseSource(_name(path), path)):
        raise SourceError(
            f"{tilde(path)} is a SQLite database with none of OpenCode's tables. "
            "If it once had them, run `ocin salvage` on it."
        )
    return database


def _is_foreign(database: DatabaseSource) -> bool:
    """Whether it is a sound database of another program."""
    try:
        with database.rows() as rows:
            return rows is not None and not (rows.session_tables or rows.children)
    except SourceError:
        return False  # Reading it will say what is wrong, and `doctor` can examine it.
    finally:
        database.close()


def _starts_as_export(path: str) -> bool:
    """Whether a file with a database's name is an export."""
    # Opening a database that is in use would drop this process's locks on it.
    if os.path.exists(f"{os.path.realpath(path)}-shm") or not os.access(path, os.R_OK):
        return False
    start = _start(path).replace(b"\0", b"")  # UTF-16 has these between the letters.
    return re.match(rb'[^{]{0,200}\{\s*"(?:info|messages)"', start) is not None


def _start(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(512)
    except OSError as error:
        raise InvalidInputError(f"Cannot read {tilde(path)}: {error.strerror}.") from error
