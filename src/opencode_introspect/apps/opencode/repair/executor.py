"""Write a plan to the database.

Each session is written completely or not at all. Its changes go into the undo journal before they
are committed.
"""

import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from functools import cached_property, partial
from typing import NamedTuple

import apsw

from opencode_introspect.apps.opencode.doctor.losses import SHRUNK
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.program import Program, ProgramError
from opencode_introspect.apps.opencode.projects import Folders
from opencode_introspect.apps.opencode.repair import new_database, preflight
from opencode_introspect.apps.opencode.repair.bundler import Bundler, Unwritable
from opencode_introspect.apps.opencode.repair.outcome import WriteOutcome
from opencode_introspect.apps.opencode.repair.plans import Plan
from opencode_introspect.apps.opencode.shrink import extra_rows
from opencode_introspect.apps.opencode.sources import locate
from opencode_introspect.apps.opencode.sources.database import DatabaseSource
from opencode_introspect.apps.opencode.writing import projects, sessions, store_files
from opencode_introspect.apps.opencode.writing.bundles import Bundle, UnfitSessionError
from opencode_introspect.apps.opencode.writing.conversion import Conversion
from opencode_introspect.apps.opencode.writing.database import WritableDatabase
from opencode_introspect.apps.opencode.writing.restorable import Restorable
from opencode_introspect.apps.opencode.writing.row_repairs import RowFixer, apply_edits
from opencode_introspect.model.records import Copy, Stored
from opencode_introspect.recovery.journal import NO_SESSION, Journal, JournalEntry
from opencode_introspect.recovery.phrases import count_sessions, list_short_ids
from opencode_introspect.support.folders import make_private
from opencode_introspect.support.parallel import batched

# A transaction of this size takes a fraction of the 5 s that OpenCode waits for a lock.
_BYTES_PER_TRANSACTION = 12_000_000
_BYTES_PER_SMALL_TASK = 50_000
# A process that waits for a lock tries again at least every 0.1 s.
PAUSE_SECONDS = 0.12


class _Task(NamedTuple):
    """One change to one session."""

    session_id: str
    write: Callable[[], None]
    #: About how many bytes it writes.
    size: int = _BYTES_PER_SMALL_TASK
    #: The spill files to put back, by path.
    spills: dict[str, bytes] | None = None


class Executor:
    def __init__(
        self, state: StoreState, plan: Plan, journal: Journal, lost: dict[str, str]
    ) -> None:
        """The archive must be up to date. `lost` has the finding's code for each lost session."""
        self.state = state
        self.plan = plan
        self.journal = journal
        self.lost = lost
        self.outcome = WriteOutcome()
        self._tasks_done = 0
        self._cleanup = ExitStack()

    def run(self) -> WriteOutcome:
        """Write the plan: to the database itself, or to a draft that then replaces it."""
        state, plan, outcome = self.state, self.plan, self.outcome
        preflight.require_ready_to_write(state, plan)
        state.workspace.close()
        with self._cleanup:
            path = state.database.path
            if plan.replace:
                path = store_files.new_draft(path)
                self._cleanup.callback(store_files.remove_database, path)
                new_database.prepare(path, state, self._program)
            with closing(WritableDatabase(path, draft=plan.replace)) as self.target:
                self.folders = Folders(self.target.schema.project_rules)
                self.plan_number = self.journal.begin(plan.command, state.path)
                self._run_tasks(self._restore_tasks())
                self._run_tasks(self._edit_tasks())
            if outcome.not_written and outcome.not_written.keys() == plan.sessions_to_write:
                plan.replace = False  # An empty database would only be in the way.
            if plan.replace:
                outcome.notes += new_database.install(path, state, self.journal, self.plan_number)
            self.journal.finish(self.plan_number)
        return outcome

    @cached_property
    def _program(self) -> Program | None:
        """The installed OpenCode with a new scratch home, or None if none can make a database."""
        installed, home = self.state.installed, self.journal.scratch
        if not (installed.path and installed.supports_database):
            return None
        shutil.rmtree(home, ignore_errors=True)
        make_private(home)
        self._cleanup.callback(shutil.rmtree, home, ignore_errors=True)
        return Program(installed.path, home)

    def _run_tasks(self, tasks: Iterable[_Task]) -> None:
        """Run tasks in short transactions, so that a running OpenCode is not held up."""
        for batch in batched(tasks, _task_size, _BYTES_PER_TRANSACTION):
            with self.target.transaction():
                done = [(entry, task) for task in batch if (entry := self._run_task(task))]
                self.journal.add(self.plan_number, (entry for entry, _ in done))
                for entry, task in done:
                    for path, body in (task.spills or {}).items():
                        if path in entry.files:
                            store_files.write_spill(path, body)
            self._tasks_done += len(batch)
            plan = self.plan
            total = len([*plan.restore, *plan.revive, *plan.rows_to_fix, *plan.new_folders])
            self.state.workspace.reporter.progress("Writing", self._tasks_done, total)
            if self.state.running_pids:
                time.sleep(PAUSE_SECONDS)

    def _run_task(self, task: _Task) -> JournalEntry | None:
        """Run one task, and return what undoes it. If it fails, only this task is rolled back."""
        target = self.target
        target.log = []
        try:
            with target.connection:
                task.write()
        except (UnfitSessionError, apsw.ConstraintError) as error:
            self.outcome.not_written[task.session_id] = str(error)
            return None
        spills = task.spills or {}
        new_files = {path: len(body) for path, body in spills.items() if not os.path.lexists(path)}
        if not (target.log or new_files):
            return None
        return JournalEntry(
            session=task.session_id,
            changes=target.log,
            fingerprint=target.fingerprint(task.session_id),
            files=new_files,
            loss=self.lost.get(task.session_id),
        )

    def _restore_tasks(self) -> Iterator[_Task]:
        """Yield a task for each session to put back. Those that 2.x must convert come last."""
        unarchived = self._read_forgotten_sessions()
        unarchived |= {new.stored.id: new.stored for new in self.plan.additions}
        bundler = Bundler(
            self.state.workspace.archive,
            self.target.schema,
            unarchived,
            allow_unknown=self.state.allow_unknown,
            with_undone=self.plan.with_undone,
        )
        to_convert = []
        for bundle in bundler.bundles([*self.plan.restore, *unarchived]):
            if not (isinstance(bundle, Bundle) and bundle.needs_conversion):
                yield from self._tasks_for(bundle)
            elif conversion := self._conversion:
                conversion.add(bundle)
                to_convert.append(bundle.id)
            else:
                self.outcome.not_written[bundle.id] = preflight.NEEDS_V2
        if not (to_convert and (conversion := self._conversion)):
            return
        try:
            conversion.run()
        except ProgramError as error:
            reason = str(error).replace(" Nothing was changed.", "")
            self.outcome.not_written |= dict.fromkeys(to_convert, reason)
            return
        for session_id in to_convert:
            for bundle in bundler.converted(session_id, conversion.result(session_id)):
                yield from self._tasks_for(bundle)

    def _read_forgotten_sessions(self) -> dict[str, Stored]:
        """Read the forgotten sessions from the pages of the old file, without archiving them."""
        if not self.plan.forgotten:
            return {}
        from opencode_introspect.apps.opencode.salvage.into_archive import read_unarchived

        readable = read_unarchived(
            self.state.path, self.plan.forgotten, self.state.workspace.reporter
        )
        if unread := [
            session_id for session_id in self.plan.forgotten if session_id not in readable
        ]:
            self.outcome.notes.append(
                f"ocin could not read {count_sessions(unread)} that you told it to forget "
                f"({list_short_ids(unread)})."
            )
        self.plan.forgotten = list(readable)
        return readable

    @cached_property
    def _conversion(self) -> Conversion | None:
        """A scratch database for converting 1.x sessions, or None if 2.x is not installed."""
        version = self.state.installed.version
        if version < (2,) or self._program is None:
            return None
        return self._cleanup.enter_context(closing(Conversion(self._program, version)))

    def _tasks_for(self, bundle: Bundle | Unwritable) -> Iterator[_Task]:
        """Yield the task that writes a bundle. For an unwritable one, note the reason."""
        if isinstance(bundle, Unwritable):
            self.outcome.not_written[bundle.id] = bundle.reason
            return
        self.outcome.add(bundle)
        # This runs git, which is slow, so it is done before the transaction starts.
        folder = self.plan.restore_in.get(bundle.id, bundle.session["directory"])
        directory, project = sessions.locate_folder(
            self.folders, folder, bundle.session.get("project_id")
        )
        spills = {}
        for key, body in bundle.spills.items():
            if path := store_files.spill_path(locate.data_folder(), key):
                spills[path] = body
        write = partial(sessions.write_session, self.target, bundle, directory, project)
        yield _Task(bundle.id, write, size=bundle.size, spills=spills)
        has_extra_rows = extra_rows.tables_in(self.target.schema)
        was_shrunk = self.plan.restore.get(bundle.id) == SHRUNK
        if was_shrunk and has_extra_rows and (stored := self._stored(bundle.id)):
            write = partial(extra_rows.put_back, self.target, stored, self.state.source_name)
            yield _Task(bundle.id, write, size=bundle.size)

    def _edit_tasks(self) -> Iterator[_Task]:
        """Yield the tasks that change rows which the database already has."""
        target, plan = self.target, self.plan
        for session_id, revival in plan.revive.items():
            size = sum(len(edit.values.get("data", "")) for edit in revival.edits)
            yield _Task(session_id, partial(apply_edits, target, revival.edits), size=size)
        for session_id, invalid_rows in plan.rows_to_fix.items():
            if stored := self._stored(session_id):
                fixer = RowFixer(target, Restorable(stored), self.folders, self.state.allow_unknown)
                size = _BYTES_PER_SMALL_TASK * len(invalid_rows)
                yield _Task(session_id, partial(fixer.fix_rows, invalid_rows), size=size)
        for session_id, directory in plan.new_folders.items():
            project_id = self.state.database.sessions[session_id].project_id
            canonical_path, project = sessions.locate_folder(self.folders, directory, project_id)
            if plan.moved and not project:  # The new folder does not have this subfolder.
                canonical_path, project = directory, self.folders.project(plan.moved.new)
            yield _Task(
                session_id,
                partial(sessions.move_to_folder, target, session_id, canonical_path, project),
            )
        for session_id, top_id in plan.strays.items():
            yield _Task(session_id, partial(sessions.file_with, target, session_id, top_id))
        for project_id in plan.projects_to_fix:
            yield _Task(NO_SESSION, partial(projects.fix_or_remove, target, project_id))
        for session_id in plan.unarchive:
            yield _Task(session_id, partial(sessions.unarchive, target, session_id))

    def _stored(self, session_id: str) -> Stored | None:
        """Return a session's records from the archive, or from the database if it is forgotten."""
        if stored := self.state.workspace.archive.stored(session_id):
            return stored
        with closing(DatabaseSource(self.state.source_name, self.state.path)) as source:
            reading = source.read(session_id, {})
        if reading is None:
            return None
        copy = Copy(source.name, live=True, imported=False, vanished=0)
        return Stored(session_id, (copy,), reading.records)


def _task_size(task: _Task) -> int:
    return max(task.size, _BYTES_PER_SMALL_TASK)
