"""Opening a history, and putting one question to it."""

from __future__ import annotations

import os
from _thread import RLock
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import Self, TypeVar

from opencode_introspect.errors import InvalidInputError, StorageError
from opencode_introspect.support import memory
from opencode_introspect.support.reporter import OnProgress, OnWarning, Reporter
from opencode_introspect.workspace.storage import Storage
from opencode_introspect.workspace.workspace import Workspace

Answer = TypeVar("Answer")
AnyPath = str | os.PathLike[str]

DEMO_FOLDER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "demo")
# Each retry follows the repair of one file, or the move to a stand-in for it.
_MOST_RETRIES = 4


def path_list(paths: AnyPath | Iterable[AnyPath]) -> list[str]:
    return [os.fspath(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


class Base:
    def __init__(
        self, given: list[str], on_warning: OnWarning | None, on_progress: OnProgress | None
    ) -> None:
        self._given = given
        self._storage = Storage(scratch=bool(given))
        self._on_warning, self._on_progress = on_warning, on_progress
        self._lock = RLock()
        self._workspace: Workspace | None = None
        #: What the last call could not read, or could not store.
        self.warnings: tuple[str, ...] = ()

    @classmethod
    def open(
        cls,
        source: AnyPath | Iterable[AnyPath] = (),
        *,
        demo: bool = False,
        on_warning: OnWarning | None = None,
        on_progress: OnProgress | None = None,
    ) -> Self:
        """Open OpenCode's data folder and the archive.

        With `source` (data folders, databases, export files or folders of them) or `demo`, read
        those instead and leave the archive alone.
        """
        return cls(path_list(source) + [DEMO_FOLDER] * demo, on_warning, on_progress)

    def close(self) -> None:
        with self._lock:
            self._storage.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(self, question: Callable[[Workspace], Answer], *, writes: bool = False) -> Answer:
        """Answer a question from a fresh workspace. It may be asked again after a storage fault.

        One that `writes` exists to change the real archive, so no stand-in will do for it.
        """
        with self._lock:
            if self._workspace:
                return question(self._workspace)
            reporter, retries = Reporter(self._on_warning, self._on_progress), 0
            ran_out = False
            try:
                while True:
                    self._workspace = Workspace(self._storage, self._given, reporter)
                    try:
                        with memory.shortage() if ran_out else nullcontext():
                            if self._storage.needs_healing:
                                self._workspace.heal()
                            return question(self._workspace)
                    except MemoryError:
                        if ran_out:
                            raise
                        ran_out = True  # The next try names and skips the large records.
                    except StorageError as error:
                        retries += 1
                        if retries > _MOST_RETRIES:
                            raise
                        self._storage.work_around(error, reporter, stand_ins=not writes)
                    finally:
                        self._workspace.close()
            finally:
                self._workspace = None
                self.warnings = tuple(reporter.warnings)
                self._storage.release()

    def _require_own_archive(self, command: str) -> None:
        if self._given:
            raise InvalidInputError(
                f"`{command}` works on your own archive, which --source and --demo leave alone. "
                "Leave them out. To add a store or an export to the archive: ocin sync PATH"
            )
