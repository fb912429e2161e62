"""Checks for stores that ocin does not read unless the user adds them."""

import os
from collections.abc import Iterable, Iterator

from opencode_introspect.apps.opencode.doctor.losses import OTHER_DATABASE, Losses
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.inspection.other_stores import inspect_store
from opencode_introspect.apps.opencode.sources import locate, sandboxes
from opencode_introspect.errors import SourceError
from opencode_introspect.recovery.phrases import count_sessions
from opencode_introspect.recovery.results import Problem
from opencode_introspect.support import command_lines
from opencode_introspect.support.folders import tilde


def other_side_of_wsl(state: StoreState, _: Losses) -> Iterator[Problem]:
    """Name the stores of Windows from WSL, or of WSL from Windows.

    They are not opened, because SQLite's locks do not work between the two systems.
    """
    for folder in _with_unread_store(state, sandboxes.wsl_folders()):
        message = (
            f"Windows and WSL each keep their own sessions, and there are more in {folder}. "
            "Close the OpenCode that uses them. Then the command below adds them to the "
            "archive, and `ocin restore` can bring any of them into OpenCode here."
        )
        yield Problem(
            OTHER_DATABASE, "warning", message, (), command_lines.join(["ocin", "sync", folder])
        )


def old_snap_revisions(state: StoreState, losses: Losses) -> Iterator[Problem]:
    """Report the sessions that only an earlier revision of a Snap has."""
    known = {*losses.decided, *losses.archived}
    for folder in _with_unread_store(state, sandboxes.snap_revision_folders()):
        try:
            sources = locate.find_at([folder]).sources
            found = {
                id_ for source in sources for id_ in inspect_store(source, live=False).sessions
            }
        except SourceError as error:
            state.workspace.reporter.warn(str(error))
            continue
        if ids := tuple(sorted(found - known)):
            known.update(ids)
            message = (
                f"An earlier revision of a Snap has {count_sessions(ids)} that OpenCode lacks, in "
                f"{tilde(folder)}. An update of the Snap will delete that folder. The command "
                "below adds it to the archive, and `ocin restore` can then put any session back."
            )
            fix = command_lines.join(["ocin", "sync", folder])
            yield Problem(OTHER_DATABASE, "warning", message, ids, fix)


def _with_unread_store(state: StoreState, folders: Iterable[str]) -> Iterator[str]:
    """Keep the data folders with a store that is neither a source nor in the archive."""
    if state.workspace.source_paths:
        return
    paths = [source.path for source in state.workspace.found.sources]
    paths += state.archive.sources() if state.archive else ()
    read = {os.path.realpath(path) for path in paths if os.path.isabs(path)}
    for folder in folders:
        stores = (os.path.realpath(os.path.join(folder, name)) for name in locate.stores_in(folder))
        if not read.issuperset(stores):
            yield folder


CHECKS = (other_side_of_wsl, old_snap_revisions)
