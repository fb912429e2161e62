"""Have every `ocin sync` make a round with a mirror. The plugin, hooks and timer run that."""

import os

from opencode_introspect.archive import known_mirrors
from opencode_introspect.archive.known_mirrors import KnownMirror
from opencode_introspect.archive.schema import FILE_NAME
from opencode_introspect.errors import InvalidInputError
from opencode_introspect.install.changes import InstallChanges
from opencode_introspect.mirror.folder import MirrorFolder, first_use_notice
from opencode_introspect.support import folders


def _archive_path() -> str:
    return os.path.join(folders.archive_folder(), FILE_NAME)


def install(changes: InstallChanges, path: str | None) -> None:
    """Make the mirror at `path` automatic. Without a path, list those that are."""
    known = known_mirrors.load(_archive_path())
    folder = None if path is None else MirrorFolder(known_mirrors.absolute(path))
    for other, mirror in known.items():
        if mirror.automatic:
            changes.add_step("keep", other)
    if folder is None or known.get(folder.path, KnownMirror()).automatic:
        return
    with changes.reporting_errors(folder.path):
        try:
            if folder.path not in known:
                folder.check_can_start()
                if changes.apply:
                    folder.start()
        except InvalidInputError as error:
            changes.add_step("fail", folder.path, str(error))
            return
        if changes.apply:
            mirror = known.get(folder.path, KnownMirror())._replace(automatic=True)
            known_mirrors.save(_archive_path(), folder.path, mirror)
        detail = f"Each sync also mirrors to this folder. {first_use_notice(folder.path)}"
        changes.add_step("enable", folder.path, detail)


def uninstall(changes: InstallChanges) -> None:
    for path, mirror in known_mirrors.load(_archive_path()).items():
        if mirror.automatic:
            if changes.apply:
                known_mirrors.save(_archive_path(), path, mirror._replace(automatic=False))
            changes.add_step("disable", path, "The files in it stay.")
