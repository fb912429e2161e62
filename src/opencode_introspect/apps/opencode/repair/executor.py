"""Carry out a plan. Each session is written whole or not at all, and is journalled first."""

import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from functools import cached_property, partial
from typing import NamedTuple

import apsw

from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.program import Program, ProgramError
from opencode_introspect.apps.opencode.projects import Folders
from opencode_introspect.apps.opencode.repair import new_database, preflight
from opencode_introspect.apps.opencode.repair.plans import Plan
from opencode_introspect.apps.opencode.repair.row_builder import Bundler, Refusal
from opencode_introspect.apps.opencode.sources import locate
from opencode_introspect.apps.opencode.sources.database import DatabaseSource
from opencode_introspect.apps.opencode.writing import projects, sessions, store_files
from opencode_introspect.apps.opencode.writing.bundles import Bundle, UnfitSessionError
from opencode_introspect.apps.opencode.writing.conversion import Conversion
from opencode_introspect.apps.opencode.writing.database import WritableDatabase
from opencode_introspect.apps.opencode.writing.restorable import Restorable
from opencode_introspect.apps.opencode.writing.row_repairs import Mends
from opencode_introspect.model.records import Copy, Stored
from opencode_introspect.recovery.journal import NO_SESSION, Journal, JournalEntry
from opencode_introspect.recovery.phrases import named
from opencode_introspect.recovery.phrases import sessions as counted
from opencode_introspect.support.folders import make_private
from opencode_introspect.support.parallel import batched
from opencode_introspect.support.words import count

# Such a transaction takes a fraction of the 5 s that OpenCode waits for a lock.
_BYTES_PER_TRANSACTION = 12_000_000
_BYTES_PER_SMALL_TASK = 50_000
# A process that waits for a lock tries again at least every 0.1 s.
PAUSE_SECONDS = 0.12


class _Task(NamedTuple):
    session: str
    write: Callable[[], None]
    size: int = _BYTES_PER_SMALL_TASK
    spills: dict[str, bytes] | None = None


class Executor:
    def __init__(
        self, scene: StoreState, plan: Plan, journal: Journal, lost: dict[str, str]
    ) -> None:
        """The archive must be up to date. `lost` is every session that is known to be."""
        self.scene, self.plan, self.journal, self.lost = scene, plan, journal, lost
        self.notes: list[str] = []
        #: The sessions that could not be written, and why.
        self.left: dict[str, str] = {}
        #: Those that were written without some of their messages, and how many.
        self.incomplete: dict[str, int] = {}
        self._mended = self._dropped = self._done = 0
        #: Those that are known to lack something which the archive lacks too.
        self.partial: list[str] = []
        self._empty: list[str] = []
        self._cleanup = ExitStack()

    def run(self) -> None:
        scene, plan = self.scene, self.plan
        preflight.check(scene, plan)
        scene.workspace.close()
        with self._cleanup:
            path = scene.database.path
            if plan.replace:
                self._cleanup.callback(
                    store_files.remove_database, draft := store_files.new_draft(path)
                )
                new_database.prepare(draft, scene, self._program)
                path = draft
            with closing(WritableDatabase(path, draft=plan.replace)) as self.target:
                self.folders = Folders(self.target.schema.rules)
                self.number = self.journal.begin(plan.command, scene.path)
                self._write(self._restoring())
                self._write(self._editing())
            if self.left and self.left.keys() == {*plan.restore, *plan.carry}:
                plan.replace = False  # An empty database would only be in the way.
            if plan.replace:
                self.notes += new_database.install(path, scene, self.journal, self.number)
            self.journal.finish(self.number)
        self._sum_up()

    @cached_property
    def _program(self) -> Program | None:
        installed, home = self.scene.installed, self.journal.scratch
        if not (installed.path and installed.has_database):
            return None
        shutil.rmtree(home, ignore_errors=True)
        make_private(home)
        self._cleanup.callback(shutil.rmtree, home, ignore_errors=True)
        return Program(installed.path, home)

    def _write(self, tasks: Iterable[_Task]) -> None:
        for batch in batched(tasks, _size, _BYTES_PER_TRANSACTION):
            with self.target.transaction():
                done = [(entry, task) for task in batch if (entry := self._do(task))]
                self.journal.add(self.number, (entry for entry, _ in done))
                for entry, task in done:
                    for path, body in (task.spills or {}).items():
                        if path in entry.files:
                            store_files.write_spill(path, body)
            self._done += len(batch)
            total = len(self.plan.restore) + len(self.plan.mend) + len(self.plan.refile)
            self.scene.workspace.reporter.progress("Writing", self._done, total)
            if self.scene.running:
                time.sleep(PAUSE_SECONDS)

    def _do(self, task: _Task) -> JournalEntry | None:
        """A session that cannot be written is rolled back alone."""
        target = self.target
        target.log = []
        try:
            with target.connection:
                task.write()
        except (UnfitSessionError, apsw.ConstraintError) as error:
            self.left[task.session] = str(error)
            return None
        spills = {p: len(body) for p, body in (task.spills or {}).items() if not os.path.lexists(p)}
        if not (target.log or spills):
            return None
        fingerprint = target.fingerprint(task.session)
        return JournalEntry(
            task.session, target.log, fingerprint, spills, self.lost.get(task.session)
        )

    def _restoring(self) -> Iterator[_Task]:
        carried = self._carried()
        bundler = Bundler(
            self.scene.workspace.archive,
            self.target.schema,
            carried,
            open_ended=self.scene.open_ended,
            with_undone=self.plan.with_undone,
        )
        waiting = []
        for made in bundler.bundles([*self.plan.restore, *carried]):
            if not (isinstance(made, Bundle) and made.unconverted):
                yield from self._putting(made)
            elif conversion := self._conversion:
                conversion.add(made)
                waiting.append(made.id)
            else:
                self.left[made.id] = preflight.NEEDS_V2
        if waiting and (conversion := self._conversion):
            try:
                conversion.run()
            except ProgramError as error:
                self.left |= dict.fromkeys(waiting, str(error).replace(" Nothing was changed.", ""))
                return
            for session_id in waiting:
                for made in bundler.converted(session_id, conversion.result(session_id)):
                    yield from self._putting(made)

    def _carried(self) -> dict[str, Stored]:
        """The forgotten sessions, from the pages of the file that is being replaced."""
        if not self.plan.carry:
            return {}
        from opencode_introspect.apps.opencode.salvage.into_archive import read_unarchived

        found = read_unarchived(self.scene.path, self.plan.carry, self.scene.workspace.reporter)
        if unread := [id_ for id_ in self.plan.carry if id_ not in found]:
            self.notes.append(
                f"Nothing can be read of {counted(unread)} that you told ocin to forget "
                f"({named(unread)})."
            )
        self.plan.carry = list(found)
        return found

    @cached_property
    def _conversion(self) -> Conversion | None:
        version = self.scene.installed.version
        if version < (2,) or self._program is None:
            return None
        return self._cleanup.enter_context(closing(Conversion(self._program, version)))

    def _putting(self, made: Bundle | Refusal) -> Iterator[_Task]:
        if isinstance(made, Refusal):
            self.left[made.id] = made.reason
            return
        if made.omitted:
            self.incomplete[made.id] = made.omitted
        self._mended += made.mended
        self._dropped += made.dropped
        if made.partial and (made.is_damaged or not made.empty):
            self.partial.append(made.id)
        elif made.empty:
            self._empty.append(made.id)
        # Asking git takes a while, so it is not done under the lock.
        where = sessions.place(self.folders, *made.filed)
        spills = {
            path: body
            for key, body in made.spills.items()
            if (path := store_files.spill_path(locate.data_folder(), key))
        }
        yield _Task(made.id, partial(sessions.put, self.target, made, *where), made.size, spills)

    def _editing(self) -> Iterator[_Task]:
        target, plan, listed = self.target, self.plan, self.scene.database.sessions
        for session_id, refused in plan.mend.items():
            if stored := self._stored(session_id):
                mends = Mends(target, Restorable(stored), self.folders, self.scene.open_ended)
                yield _Task(
                    session_id, partial(mends.mend, refused), _BYTES_PER_SMALL_TASK * len(refused)
                )
        for session_id, directory in plan.refile.items():
            where = sessions.place(self.folders, directory, listed[session_id].project_id)
            if plan.moved and not where[1]:  # The subfolder did not come along.
                where = directory, self.folders.project(plan.moved[1])
            yield _Task(session_id, partial(sessions.refile, target, session_id, *where))
        for project_id in plan.retire:
            yield _Task(NO_SESSION, partial(projects.retire, target, project_id))
        for session_id in plan.unarchive:
            yield _Task(session_id, partial(sessions.unarchive, target, session_id))

    def _stored(self, session_id: str) -> Stored | None:
        """The archive's records; or those of the database, for a session that was forgotten."""
        if stored := self.scene.workspace.archive.stored(session_id):
            return stored
        with closing(DatabaseSource(self.scene.name, self.scene.path)) as source:
            reading = source.read(session_id, {})
        return reading and Stored(session_id, (Copy(source.name, True, False, 0),), reading.records)

    def _note_what_is_missing(self) -> None:
        partial, empty = (
            [id_ for id_ in ids if id_ not in self.left] for ids in (self.partial, self._empty)
        )
        # With an archive from before the damage, a session without messages never had any.
        unarchived = self.plan.salvage and not self.scene.was_archived_whole
        if not (partial or unarchived):
            return
        found = [
            f"{state}: {counted(ids)} ({named(ids)})."
            for state, ids in (("Partial", partial), ("Empty", empty))
            if ids
        ]
        found += ["Sessions that left no trace cannot be counted."] * unarchived
        advice = "If you have a backup, run `ocin sync BACKUP`, then `ocin recover` again."
        self.notes.insert(0, " ".join([*found, advice]))

    def _sum_up(self) -> None:
        self._note_what_is_missing()
        if self._mended or self._dropped:
            self.notes.append(
                f"Of the records put back, {self._mended:,} had to be completed and "
                f"{self._dropped:,} left out for OpenCode to accept them. The archive has them all."
            )
        self.incomplete = {id_: n for id_, n in self.incomplete.items() if id_ not in self.left}
        if ids := list(self.incomplete):
            self.notes.append(
                f"Incomplete: {counted(ids)} ({named(ids)}). OpenCode cannot hold "
                f"{count(sum(self.incomplete.values()), 'message')} that the archive has. "
                "`ocin show` prints all."
            )
        for reason in dict.fromkeys(self.left.values()):
            ids = [id_ for id_, why in self.left.items() if why == reason]
            why = f"{reason[0].upper()}{reason[1:].rstrip('.')}."
            self.notes.append(f"Not written: {counted(ids)} ({named(ids)}). {why}")


def _size(task: _Task) -> int:
    return max(task.size, _BYTES_PER_SMALL_TASK)
