"""The sources at paths that the user names: OpenCode's own kinds, backups, and other archives."""

import os
from collections.abc import Iterable

from opencode_introspect.archive.migrations import APPLICATION_ID
from opencode_introspect.archive.other import sources_in
from opencode_introspect.archive.store import FILE_NAME
from opencode_introspect.model.sources import Source
from opencode_introspect.opencode.reading.transcript import OPENCODE
from opencode_introspect.opencode.sources import locate

BACKUP_PREFIX = "ocin-backup-"


def sources_at(paths: Iterable[str]) -> locate.Found:
    stores: list[str] = []
    archives: list[Source] = []
    for typed in paths:
        path = _newest_backup(os.path.expanduser(typed))
        archive = os.path.join(path, FILE_NAME) if os.path.isdir(path) else path
        is_archive = _is_archive(archive)
        if is_archive:
            archives += sources_in(archive, OPENCODE)
        if not is_archive or locate.stores_in(path):
            stores.append(path)
    found = locate.given(stores)
    return found._replace(sources=found.sources + archives)


def _is_archive(path: str) -> bool:
    """Only a file with such a name is opened, as that drops this process's locks on a database."""
    if not (os.path.basename(path).startswith(FILE_NAME) and os.path.isfile(path)):
        return False
    with open(path, "rb") as file:
        return file.read(72)[68:] == APPLICATION_ID


def _newest_backup(path: str) -> str:
    """The newest backup in a folder that holds backups and no store, or else the path itself."""
    names = os.listdir(path) if os.path.isdir(path) and os.access(path, os.R_OK) else []
    backups = [name for name in names if name.startswith(BACKUP_PREFIX)]
    return os.path.join(path, max(backups)) if backups and not locate.stores_in(path) else path
