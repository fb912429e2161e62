"""Plan what `shrink` will do, and describe that to the user. Planning changes nothing."""

import os
from collections import defaultdict
from collections.abc import Iterator

from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.inspection.database_facts import DamageError
from opencode_introspect.apps.opencode.shrink import links, room
from opencode_introspect.apps.opencode.shrink.leftovers import old_work_files, snapshot_leftovers
from opencode_introspect.apps.opencode.shrink.notes import ShrinkNotes
from opencode_introspect.apps.opencode.shrink.old_sessions import OldSessions
from opencode_introspect.apps.opencode.shrink.space import DatabaseSpace, folder_uses
from opencode_introspect.apps.opencode.sources import locate
from opencode_introspect.model.times import datetime_or_epoch
from opencode_introspect.recovery.phrases import count_sessions, list_short_ids
from opencode_introspect.recovery.results import Step
from opencode_introspect.shrink.results import Room, ShrinkReport, SpaceUse
from opencode_introspect.support.folders import archive_folder, tilde
from opencode_introspect.support.words import clock, count, file_size

# The database is rewritten if that frees a hundredth of it, but within these bounds.
_NEVER_WORTH_IT = 100_000
_ALWAYS_WORTH_IT = 100_000_000
# The archive compresses history to about this share of its size.
_ARCHIVED_SHARE = 0.25
# About this much history is also in the archive's WAL for a while.
_ARCHIVED_AT_ONCE = 64_000_000


def is_worth_rewriting(*, freed: int, size: int) -> bool:
    return freed >= max(_NEVER_WORTH_IT, min(size / 100, _ALWAYS_WORTH_IT))


class ShrinkPlan:
    """The changes that one `shrink` will make."""

    def __init__(self, state: StoreState, *, before: int | None, work_dir: str | None) -> None:
        """Sessions last used `before` that time go too. The work file is made in `work_dir`."""
        self.state = state
        self.work_dir = work_dir
        self._before = before
        self.notes = ShrinkNotes(state.workspace.storage.archive_path, state.path)
        #: The files to delete, with their sizes: git's, and those of an interrupted run.
        self.leftovers = snapshot_leftovers(locate.data_folder())
        self.old_work_files = old_work_files(state)
        #: The link that an interrupted run left in the database's place.
        self.link = links.link_to_work_file(state.path)
        self._path_at_start = state.database.path
        self.space: DatabaseSpace | None = None
        if state.can_check_rows:
            try:
                self.space = DatabaseSpace(state.database, state.workspace.reporter)
            except DamageError as error:
                state.database.mark_corrupt(str(error))
        self.old = OldSessions(state, before if self.space else None)
        self._folder_uses = folder_uses(
            locate.data_folder(),
            leftover_bytes=sum(self.leftovers.values()),
            skip=[*self.old_work_files, *self._database_files()],
        )

    def _database_files(self) -> list[str]:
        endings = ("", "-wal", "-shm") if self.space else ()
        return [self.state.database.path + ending for ending in endings]

    @property
    def obstacle(self) -> str | None:
        """Why the database cannot be shrunk, if it cannot."""
        database, path = self.state.database, tilde(self.state.path)
        if database.state == "corrupt":
            return f"The database {path} is corrupt ({database.damage}). Run `ocin recover` first."
        if reason := database.schema.unknown_reason:
            return f"ocin does not know the schema of {path}: {reason}. Upgrade ocin."
        return links.missing_target_advice(self.state.path)

    @property
    def _database_uses(self) -> list[SpaceUse]:
        return self.space.uses(self.old.going) if self.space else []

    @property
    def result_size(self) -> int:
        """About how large the database will be."""
        size = self.space.size if self.space else 0
        return size - sum(use.reclaimable for use in self._database_uses)

    @property
    def rewrites(self) -> bool:
        """Whether the database is replaced with a compact one."""
        if not self.space:
            return False
        freed = self.space.size - self.result_size
        return bool(self.old.going) or is_worth_rewriting(freed=freed, size=self.space.size)

    def rooms(self, *, only_for_database: bool = False) -> tuple[Room, ...]:
        """List the free space that is needed. Later, archiving and deleting are already done."""
        if not (self.space and self.rewrites):
            return ()
        folder = os.path.dirname(self.state.database.path)
        needs = [
            (self.work_dir or folder, room.NEW_DATABASE, self.result_size),
            (folder, room.WAL, self.space.merged_size - self.state.database.size),
        ]
        if only_for_database:
            return room.on_each_disk(needs, freed_first={})
        archive = self.state.archive
        known = archive.fingerprints(self.state.source_name) if archive else {}
        new_bytes = sum(size for each, size in self.space.history.items() if each not in known)
        # On the new database's disk, the archive's WAL borrows the room for that file.
        if room.disk_of(archive_folder()) != room.disk_of(self.work_dir or folder):
            new_bytes += min(new_bytes, _ARCHIVED_AT_ONCE)
        needs.append((archive_folder(), room.ARCHIVE, int(new_bytes * _ARCHIVED_SHARE)))
        return room.on_each_disk(needs, freed_first=self.leftovers | self.old_work_files)

    def report(self) -> ShrinkReport:
        """Describe the space and the plan, as they are before any change."""
        uses = self._database_uses
        if not self.rewrites:
            uses = [use._replace(reclaimable=0) for use in uses]
        stale = sum(self.old_work_files.values())
        uses += [
            *self._folder_uses,
            SpaceUse("work-file", "The work file of an interrupted run", stale, stale),
        ]
        rooms = self.rooms()
        notes = [*self.outcome_notes(), *map(room.describe, rooms)]
        if self.state.running_pids and self.steps():
            notes.append("OpenCode has the database open. Close OpenCode before you apply this.")
        return ShrinkReport(
            applied=False,
            actions=self.steps(),
            notes=notes,
            freed=sum(use.reclaimable for use in uses),
            space=tuple(use for use in uses if use.size > 0),
            largest=self.space.largest(self.old.going) if self.space else (),
            room=rooms,
        )

    def steps(self) -> list[Step]:
        """Describe the plan. The list is empty if there is nothing to do."""
        return [*self._file_steps(), *self._database_steps()]

    def _file_steps(self) -> Iterator[Step]:
        if self.old_work_files:
            yield Step("delete", "Delete the work file that an interrupted run left.")
        if self.leftovers:
            files = count(len(self.leftovers), "temporary file")
            size = file_size(sum(self.leftovers.values()))
            yield Step("delete", f"Delete {files} that git left in the snapshots ({size}).")
        if self.link and self.space:
            message = (
                f"Finish an interrupted run: move the database from "
                f"{tilde(self._path_at_start)} back to {tilde(self.link)}."
            )
            yield Step("move", message)

    def _database_steps(self) -> Iterator[Step]:
        if not (self.space and self.rewrites):
            return
        yield Step(
            "salvage", "Archive every session, and what is left of deleted ones in the database."
        )
        if diffs := self.space.event_diffs.total():
            message = (
                f"Empty the copies of file diffs in the event log ({file_size(diffs)}). Each turn "
                "keeps its diff."
            )
            yield Step("trim", message)
        if ids := tuple(self.old.going):
            message = (
                f"Take {count_sessions(ids)} out of OpenCode, last used before "
                f"{clock(datetime_or_epoch(self._before))}. Each goes only after its archived copy "
                "is proven to restore exactly."
            )
            yield Step("remove", message, ids)
        message = (
            f"Write a compact database, verify it, and put it in place of {tilde(self.state.path)}."
        )
        yield Step("compact", message)

    def outcome_notes(self) -> list[str]:
        """Say what stays, and what `undo` can and cannot bring back."""
        notes = [self.obstacle] if self.obstacle else []
        by_reason = defaultdict(list)
        for session_id, reason in self.old.staying.items():
            by_reason[reason].append(session_id)
        for reason, ids in by_reason.items():
            notes.append(
                f"This leaves {count_sessions(ids)} in OpenCode {reason}: {list_short_ids(ids)}"
            )
        if self._before is not None and not (self.old.going or self.old.staying or self.obstacle):
            notes.append(
                "No session in OpenCode's database is that old."
                if self.space
                else "`--older-than` works on OpenCode's database, and there is none."
            )
        if self.old.going:
            notes.append(
                "You can still read and search the sessions that are taken out. `ocin restore "
                "SESSION` puts one back, and `ocin undo` all of them. They come back without their "
                "event log, which OpenCode needs only to move a session to a remote workspace, "
                "and without the cached system prompt, which OpenCode builds again."
            )
        if gone := self._gone_for_good():
            notes.append(
                f"`ocin undo` cannot bring back {gone}. OpenCode works fully without them."
            )
        return notes

    def _gone_for_good(self) -> str:
        things = ["git's temporary files"] if self.leftovers else []
        if self.space and self.rewrites:
            if self.space.event_diffs:
                things.append("the copies of diffs")
            things.append("the free pages")
        return " or ".join(filter(None, [", ".join(things[:-1]), *things[-1:]]))
