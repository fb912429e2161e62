"""Start rounds: when the user asks, after each sync, and to remove forgotten sessions."""

from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from typing import TypeVar

from opencode_introspect.archive import known_mirrors
from opencode_introspect.archive.known_mirrors import KnownMirror
from opencode_introspect.archive.store import now
from opencode_introspect.errors import OcinError, WriteError
from opencode_introspect.mirror import state
from opencode_introspect.mirror.file_format import BadFileError
from opencode_introspect.mirror.folder import MirrorFolder, first_use_notice
from opencode_introspect.mirror.results import MirrorReport
from opencode_introspect.mirror.round import Round
from opencode_introspect.support.database import CorruptError
from opencode_introspect.support.folders import tilde
from opencode_introspect.workspace.workspace import Workspace

Result = TypeVar("Result")

_HOUR_MILLISECONDS = 3_600_000


def mirror(workspace: Workspace, path: str, *, deep: bool, start_over: bool) -> MirrorReport:
    """Archive what is new, and make a round with the mirror at `path`. A first use creates it."""
    folder = start(workspace, path, start_over=start_over)
    if deep:
        from opencode_introspect.archive.verify import verify_all

        verify_all(workspace.storage.archive(), workspace.reporter)
    workspace.sync()
    return _in_round(workspace, folder, lambda round_: round_.run(deep=deep))


def start(workspace: Workspace, path: str, *, start_over: bool = False) -> MirrorFolder:
    """Return the mirror at `path`. On its first use, create it and say what will be in it."""
    folder = MirrorFolder(known_mirrors.absolute(path))
    archive_path = workspace.storage.archive_path
    is_known = folder.path in known_mirrors.load(archive_path)
    if not folder.exists() and (start_over or not is_known):
        try:
            folder.start()
        except OSError as error:
            raise _unusable(folder, error) from error
    workspace.storage.archive()  # A new machine has no data, and gets all of it from the mirror.
    if not is_known:
        workspace.reporter.warn(first_use_notice(folder.path))
        known_mirrors.save(archive_path, folder.path, KnownMirror())
    return folder


def mirror_automatically(workspace: Workspace) -> None:
    """Make a round with each automatic mirror. One that cannot be used is skipped."""
    for path, known in known_mirrors.load(workspace.storage.archive_path).items():
        if known.automatic:
            try:
                _in_round(workspace, MirrorFolder(path), Round.run)
            except OcinError as error:
                _raise_if_in_archive(workspace, error)
                workspace.reporter.warn(str(error))


def remove_forgotten(workspace: Workspace, session_ids: Collection[str]) -> Iterator[str]:
    """Remove all forgotten sessions from this machine's files. Yield who may still have them."""

    def remove(round_: Round) -> list[str]:
        round_.run()
        return round_.copies_of(session_ids)

    for path in known_mirrors.load(workspace.storage.archive_path):
        try:
            yield from _in_round(workspace, MirrorFolder(path), remove)
        except OcinError as error:
            _raise_if_in_archive(workspace, error)
            yield (
                f"the mirror {tilde(path)} and the machines that read it. It cannot be used now. "
                "The next `ocin mirror` removes the session from this machine's files there"
            )


def _raise_if_in_archive(workspace: Workspace, error: OcinError) -> None:
    """Let a fault of the archive through, so that the runner heals it."""
    if getattr(error, "path", None) == workspace.storage.archive_path:
        raise error


def _in_round(
    workspace: Workspace, folder: MirrorFolder, task: Callable[[Round], Result]
) -> Result:
    archive_path = workspace.storage.archive_path
    if not folder.exists():
        raise WriteError(
            f"The mirror in {tilde(folder.path)} is not there, so it was skipped. If its disk is "
            "not mounted, mount it. If you emptied the folder, run `ocin mirror` with --start-over."
        )
    state_path = state.path_for(archive_path, folder.path)

    def attempt() -> Result:
        with closing(state.MirrorState(state_path)) as opened:
            return task(Round(workspace, folder, opened))

    try:
        try:
            result = attempt()
        except CorruptError as error:
            if error.path != state_path:
                raise
            state.delete(state_path)
            result = attempt()
    except (OSError, BadFileError) as error:
        raise _unusable(folder, error) from error
    known = known_mirrors.load(archive_path).get(folder.path, KnownMirror())
    # If the archive is damaged, `doctor` needs the exact time of the last round.
    is_damaged = workspace.storage.archive().damage.reported()
    if abs(now() - known.last_round) > _HOUR_MILLISECONDS or is_damaged:
        known_mirrors.save(archive_path, folder.path, known._replace(last_round=now()))
    return result


def _unusable(folder: MirrorFolder, error: Exception) -> WriteError:
    cause = error.strerror if isinstance(error, OSError) else f"a new file {error}"
    return WriteError(
        f"Cannot use the mirror in {tilde(folder.path)}: {cause}. Nothing was lost. Fix that, and "
        "the next round carries on."
    )
