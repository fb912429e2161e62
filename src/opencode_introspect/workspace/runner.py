"""Run tasks one at a time, each in a fresh workspace, and retry after a storage fault."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from threading import RLock
from typing import TypeVar

from opencode_introspect.errors import InvalidInputError, StorageError
from opencode_introspect.support import memory
from opencode_introspect.support.long_paths import allow_long_paths
from opencode_introspect.support.reporter import OnProgress, OnWarning, Reporter
from opencode_introspect.workspace.storage import Storage
from opencode_introspect.workspace.workspace import DEMO_PATHS as DEMO_PATHS
from opencode_introspect.workspace.workspace import Workspace

Result = TypeVar("Result")

# Each retry follows the repair of one file, or the switch to a temporary copy of it.
_MAX_RETRIES = 4


class Runner:
    """Runs the tasks of one `History`, and keeps its files open between them."""

    def __init__(
        self, source_paths: list[str], on_warning: OnWarning | None, on_progress: OnProgress | None
    ) -> None:
        """If `source_paths` is not empty, read those paths instead of the apps' own data."""
        allow_long_paths()
        self._source_paths = source_paths
        self._storage = Storage(scratch=bool(source_paths))
        self._on_warning, self._on_progress = on_warning, on_progress
        self.lock = RLock()
        self._reporter: Reporter | None = None
        self._workspace: Workspace | None = None
        #: What the last call could not read, or could not store.
        self.warnings: tuple[str, ...] = ()

    @property
    def is_running(self) -> bool:
        """Whether a task is running. Check this while holding `lock`."""
        return self._workspace is not None

    def close(self) -> None:
        with self.lock:
            self._storage.close()

    def require_own_archive(self, command: str) -> None:
        if self._source_paths:
            raise InvalidInputError(
                f"`{command}` works on your own archive, which --source and --demo leave alone. "
                "Leave them out. To add a store or an export to the archive: ocin sync PATH"
            )

    @contextmanager
    def one_call(self) -> Iterator[Reporter]:
        """Collect the warnings of all tasks that run inside, as those of one call."""
        with self.lock:
            if self._reporter:
                yield self._reporter
                return
            self._reporter = reporter = Reporter(self._on_warning, self._on_progress)
            try:
                yield reporter
            finally:
                self._reporter, self.warnings = None, tuple(reporter.warnings)

    def run(self, task: Callable[[Workspace], Result], *, writes: bool = False) -> Result:
        """Run a task. It may be run again, so it must be safe to repeat.

        A task that `writes` must change the real archive, so it never gets a temporary copy.
        A task that another one starts shares its workspace.
        """
        with self.one_call() as reporter:
            if self._workspace:
                return task(self._workspace)
            try:
                return self._run_with_retries(task, reporter, writes=writes)
            finally:
                self._workspace = None
                self._storage.release()

    def _run_with_retries(
        self, task: Callable[[Workspace], Result], reporter: Reporter, *, writes: bool
    ) -> Result:
        retries, is_short_of_memory = 0, False
        while True:
            self._workspace = Workspace(self._storage, self._source_paths, reporter)
            mode = memory.refuse_large_records() if is_short_of_memory else nullcontext()
            try:
                with closing(self._workspace) as workspace, mode:
                    if self._storage.needs_healing:
                        from opencode_introspect.workspace.healing import heal

                        heal(workspace)
                    return task(workspace)
            except MemoryError:
                if is_short_of_memory:
                    raise
                is_short_of_memory = True  # The next try names and skips the large records.
            except StorageError as error:
                retries += 1
                if retries > _MAX_RETRIES:
                    raise
                self._storage.work_around(error, reporter, allow_temporary=not writes)
