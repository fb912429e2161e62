"""Plan what `recover`, `restore` and `move` will do. Planning changes nothing in OpenCode."""

import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from opencode_introspect.apps.opencode.doctor import salvage_need
from opencode_introspect.apps.opencode.doctor.diagnose import run_checks
from opencode_introspect.apps.opencode.doctor.losses import (
    ELSEWHERE,
    GONE,
    JSON_ONLY,
    OTHER_DATABASE,
    SHRUNK,
    V1_ONLY,
    Losses,
)
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.doctor.stuck.revivals import RevivalPlan
from opencode_introspect.apps.opencode.inspection import row_history
from opencode_introspect.apps.opencode.inspection.json_store import DamagedFile
from opencode_introspect.apps.opencode.inspection.misfiled import is_inside, relative_path
from opencode_introspect.apps.opencode.inspection.row_validity import InvalidRows
from opencode_introspect.apps.opencode.repair import advice
from opencode_introspect.apps.opencode.stored_paths import accepted_form
from opencode_introspect.apps.opencode.writing.restorable import Restorable
from opencode_introspect.errors import NotFoundError, WriteError
from opencode_introspect.model.names import short_id
from opencode_introspect.model.records import Stored
from opencode_introspect.recovery.folder_move import MovedFolder
from opencode_introspect.recovery.phrases import count_sessions, list_short_ids, restore_command
from opencode_introspect.recovery.results import Step
from opencode_introspect.recovery.stuck import recover_command
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.words import count

#: Where a session comes back from, by the code of its finding.
_ORIGINS = {
    GONE: "the archive",
    SHRUNK: "the archive",
    JSON_ONLY: "the old JSON files",
    OTHER_DATABASE: "the other database, which is not changed",
    V1_ONLY: "the 1.x tables, converted by OpenCode 2.x",
}
_MAX_NAMED = 20

T = TypeVar("T")


class Addition(NamedTuple):
    """A session that neither OpenCode nor the archive has yet."""

    stored: Stored
    step: Step


@dataclass
class Plan:
    """The changes that one command will make."""

    command: str
    #: First copy the records in the file's pages to the archive, and then plan again.
    salvage: bool = False
    #: Create a new database, and rename any file that is in its place.
    replace: bool = False
    #: Sessions to write, each with the code of its finding.
    restore: dict[str, str] = field(default_factory=dict)
    #: For those that are not to get their own folder, the one that they get.
    restore_in: Mapping[str, str] = field(default_factory=dict)
    additions: list[Addition] = field(default_factory=list)
    #: Write the turns that count as undone too.
    with_undone: bool = False
    #: Forgotten sessions that OpenCode has. They are copied directly from the old database.
    forgotten: list[str] = field(default_factory=list)
    #: For each session, the invalid rows to fix.
    rows_to_fix: InvalidRows = field(default_factory=dict)
    #: The stuck sessions to revive.
    revive: dict[str, RevivalPlan] = field(default_factory=dict)
    #: Projects that have an invalid path and no sessions. They are fixed or removed.
    projects_to_fix: list[str] = field(default_factory=list)
    #: For each session whose folder or project must change, the folder that it gets.
    new_folders: dict[str, str] = field(default_factory=dict)
    #: For each subagent that is in another project than its parent, the session to file it with.
    strays: dict[str, str] = field(default_factory=dict)
    #: The JSON files to repair.
    damaged_files: list[DamagedFile] = field(default_factory=list)
    #: For each session whose JSON file must move, the id of its new project.
    json_projects: dict[str, str] = field(default_factory=dict)
    #: Sessions that the user archived in OpenCode, to be shown again.
    unarchive: list[str] = field(default_factory=list)
    moved: MovedFolder | None = None
    notes: list[str] = field(default_factory=list)

    def keep_only(self, session_ids: Collection[str]) -> None:
        """Drop the changes that are not for one of these sessions."""
        self.restore = _only(self.restore, session_ids)
        self.rows_to_fix = _only(self.rows_to_fix, session_ids)
        self.revive = _only(self.revive, session_ids)
        self.new_folders = _only(self.new_folders, session_ids)
        self.json_projects = _only(self.json_projects, session_ids)
        self.strays = {
            stray: top for stray, top in self.strays.items() if {stray, top} & {*session_ids}
        }
        self.damaged_files = [f for f in self.damaged_files if f.session_id in session_ids]
        self.projects_to_fix = []
        self.salvage = self.salvage and bool(self.restore)

    @property
    def sessions_to_write(self) -> set[str]:
        """The ids of the sessions that the plan writes whole."""
        return {*self.restore, *self.forgotten, *(new.stored.id for new in self.additions)}

    def steps(self, state: StoreState) -> list[Step]:
        """Describe the plan to the user. The list is empty if there is nothing to do."""
        return [*self._file_steps(state), *self._restore_steps(state), *self._edit_steps()]

    def _file_steps(self, state: StoreState) -> Iterator[Step]:
        database, path = state.database, tilde(state.path)
        if self.salvage:
            yield Step(
                "salvage", f"Copy the intact records in {path} to the archive, and put them back."
            )
        if self.replace:
            if database.state != "missing":
                message = f"Rename the {database.state} database and its WAL. They are not deleted."
                yield Step("set-aside", message)
            elif database.wal_size:
                message = "Rename the WAL that the missing database left. It is not deleted."
                yield Step("set-aside", message)
            yield Step("create", f"Create a new database at {path}.")

    def _restore_steps(self, state: StoreState) -> Iterator[Step]:
        for code, origin in _ORIGINS.items():
            if ids := self._restored_with(code):
                yield Step("restore", f"Put back {count_sessions(ids)} from {origin}.", ids)
        if ids := self._restored_with(ELSEWHERE):
            yield Step("restore", f"Add {state.origins.describe(ids)}.", ids)
        yield from (new.step for new in self.additions)
        if ids := tuple(self.forgotten):
            message = (
                f"Copy {count_sessions(ids)} that you told ocin to forget directly "
                "to the new database. Forgotten sessions stay out of the archive."
            )
            yield Step("restore", message, ids)

    def _restored_with(self, code: str) -> tuple[str, ...]:
        return tuple(
            session_id for session_id, its_code in self.restore.items() if its_code == code
        )

    def _edit_steps(self) -> Iterator[Step]:
        if self.projects_to_fix:
            projects = count(len(self.projects_to_fix), "project")
            yield Step("mend", f"Fix or remove {projects} with a path that OpenCode refuses.")
        if ids := tuple(self.rows_to_fix):
            message = (
                f"Fix the invalid records of {count_sessions(ids)}. "
                "The archive keeps the originals."
            )
            yield Step("mend", message, ids)
        for session_id, revival in self.revive.items():
            message = f"Revive session {short_id(session_id)}: {revival.action}."
            yield Step("revive", message, (session_id,))
        if self.damaged_files:
            message = (
                f"Replace {count(len(self.damaged_files), 'damaged file')} by the archive's copy. "
                "Without a copy, rebuild the file from the other records, or else remove it."
            )
            owners = (file.session_id for file in self.damaged_files)
            yield Step("mend", message, tuple(dict.fromkeys(filter(None, owners))))
        if ids := (*self.new_folders, *self.json_projects):
            if self.moved:
                old, new = tilde(self.moved.old), tilde(self.moved.new)
                yield Step("move", f"Move {count_sessions(ids)} from {old} to {new}.", ids)
            else:
                message = (
                    f"Give {count_sessions(ids)} the folder and project that OpenCode looks for."
                )
                yield Step("refile", message, ids)
        if ids := tuple(self.strays):
            subagents = count(len(ids), "subagent")
            yield Step("refile", f"Give {subagents} the folder and project of the parent.", ids)
        if ids := tuple(self.unarchive):
            yield Step(
                "unarchive", f"Unarchive {count_sessions(ids)} that you archived in OpenCode.", ids
            )


def _only(by_session: dict[str, T], session_ids: Collection[str]) -> dict[str, T]:
    return {key: value for key, value in by_session.items() if key in session_ids}


def _require_known_schema(state: StoreState) -> None:
    if state.database.schema.unknown_reason and state.database.is_usable:
        raise WriteError(
            f"{tilde(state.path)} has a schema that this release of ocin does not know: "
            f"{state.database.schema.unknown_reason}. Nothing was changed. Upgrade ocin."
        )


def plan_recover(state: StoreState, losses: Losses, named_ids: Collection[str] = ()) -> Plan:
    """Plan `ocin recover`: put back every lost session, and fix every error that has a fix.

    With `named_ids` it fixes only those sessions, unless the whole database must be replaced.
    """
    _require_known_schema(state)
    plan = Plan("recover", restore=dict(losses.lost))
    plan.salvage = salvage_need.must_be_salvaged(state, losses)
    plan.replace = not state.database.is_usable and (plan.salvage or bool(plan.restore))
    plan.forgotten = _forgotten_but_kept(state) if plan.replace and plan.salvage else []
    plan.rows_to_fix = state.invalid_rows
    in_use = {listed.project_id for listed in losses.in_opencode.values()}
    plan.projects_to_fix = [
        project_id for project_id in state.invalid_projects if project_id not in in_use
    ]
    for session_id in (*state.misfiled.wrong_project, *state.misfiled.non_canonical):
        plan.new_folders[session_id] = state.database.sessions[session_id].directory
    plan.strays = state.misfiled.strays
    plan.damaged_files, plan.json_projects = state.damaged_files, state.json_projects
    plan.revive = {
        session_id: revival
        for session_id, revival in state.revivals.items()
        if revival.session.severity == "error" or session_id in named_ids
    }
    if named_ids and not plan.replace:
        plan.keep_only(named_ids)
    else:
        _note_what_recover_leaves_out(plan, state, losses)
    plan.notes += advice.on_revivals(state, plan.revive)
    return plan


def _note_what_recover_leaves_out(plan: Plan, state: StoreState, losses: Losses) -> None:
    if foreign := losses.left_out_with(ELSEWHERE):
        next_step = f"To add one, run: {restore_command(foreign)}"
        if state.uses_only_other_apps:
            next_step = (
                "OpenCode is not installed here. To add its sessions, install it or name it with "
                "--opencode PATH, and run `ocin recover` again."
            )
        plan.notes.append(f"This leaves out {state.origins.describe(foreign)}. {next_step}")
    if shrunk := losses.left_out_with(SHRUNK):
        plan.notes.append(
            f"This leaves out {count_sessions(shrunk)} that `ocin shrink` took out. To put one "
            f"back, run: {restore_command(shrunk)}"
        )
    if deleted := [
        each for each, code in losses.left_out.items() if code not in (ELSEWHERE, SHRUNK)
    ]:
        plan.notes.append(
            f"This leaves out {count_sessions(deleted)} that you may have deleted on purpose: "
            f"{list_short_ids(deleted, _MAX_NAMED)}. To put one back, run: "
            f"{restore_command(deleted)}"
        )
    if left_stuck := [session_id for session_id in state.revivals if session_id not in plan.revive]:
        plan.notes.append(
            f"This leaves out {count_sessions(left_stuck)} that you seem to have abandoned, or "
            "that are stuck for an uncertain cause. To revive those too, run: "
            f"{recover_command(left_stuck)}"
        )
    if not (state.uses_database or plan.steps(state)):
        plan.notes.append(
            "The sessions are in JSON files, which only OpenCode 1.1 and older read. To put them "
            "in the database of a later version, name that program with --opencode PATH."
        )
    if left_stuck or plan.steps(state):
        return
    if any(finding.severity != "info" for finding in run_checks(state, losses)):
        plan.notes.append("There is a problem that `recover` cannot fix. Run `ocin doctor`.")


def _forgotten_but_kept(state: StoreState) -> list[str]:
    """List the forgotten sessions that the damaged database has, or had at the last sync."""
    if not (state.forgotten and state.archive):
        return []
    listing = state.sessions_in_pages
    in_database = (
        listing.table_in_use if listing.tables else state.archive.fingerprints(state.source_name)
    )
    return sorted(state.forgotten & in_database.keys())


def plan_restore(
    state: StoreState,
    losses: Losses,
    chosen: Collection[str],
    named_ids: Collection[str],
    *,
    with_undone: bool,
    new_folders: Mapping[str, str] = {},
) -> Plan:
    """Plan `ocin restore`: put back the chosen sessions, whether they were lost or deleted.

    `chosen` includes subagents. `named_ids` are the sessions that the user named, and only those
    are also unarchived in OpenCode.
    """
    _require_known_schema(state)
    _require_a_database(state, allowed_states=("intact", "missing", "empty"))
    plan, in_opencode = Plan("restore", with_undone=with_undone), losses.in_opencode
    plan.restore_in = new_folders
    for session_id in chosen:
        is_lost = session_id not in in_opencode or session_id in losses.lost
        if is_lost or _has_gaps(state, session_id, with_undone=with_undone):
            plan.restore[session_id] = (losses.lost | losses.left_out).get(session_id, GONE)
    plan.unarchive = [
        session_id
        for session_id in named_ids
        if session_id in in_opencode and in_opencode[session_id].archived
    ]
    if plan.restore:
        _create_database_if_missing(plan, state, losses)
    plan.notes += advice.on_missing_folders(
        state,
        [each for each in plan.restore if each not in in_opencode and each not in new_folders],
    )
    if not with_undone:
        plan.notes += advice.on_undone_turns(state, named_ids)
    return plan


def plan_addition(state: StoreState, losses: Losses, addition: Addition) -> Plan:
    """Plan `ocin resume --in opencode`: write one new session."""
    _require_known_schema(state)
    _require_a_database(state, allowed_states=("intact", "missing", "empty"))
    plan = Plan("resume", additions=[addition])
    _create_database_if_missing(plan, state, losses)
    return plan


def _create_database_if_missing(plan: Plan, state: StoreState, losses: Losses) -> None:
    if not state.database.is_usable:
        plan.replace = True
        plan.salvage = salvage_need.must_be_salvaged(state, losses)
        plan.forgotten = _forgotten_but_kept(state) if plan.salvage else []
        # OpenCode imports JSON files only where there is no database yet.
        plan.restore |= dict.fromkeys(losses.lost_with(JSON_ONLY), JSON_ONLY)


def _has_gaps(state: StoreState, session_id: str, *, with_undone: bool) -> bool:
    """Return whether some archived records of this session are missing from OpenCode."""
    stored = state.archive.stored(session_id) if state.archive else None
    if stored is None:
        return False
    return Restorable(stored, with_undone=with_undone).has_gaps(state.database.schema.generation)


def _require_a_database(state: StoreState, *, allowed_states: Collection[str]) -> None:
    if not state.uses_database:
        raise WriteError(
            "The sessions are in the JSON files of OpenCode 1.1 or older, which this command "
            "does not write. Nothing was changed. Upgrade OpenCode, then run `ocin recover`."
        )
    if state.database.state not in allowed_states:
        raise WriteError(
            f"The database {tilde(state.path)} is {state.database.state}. Nothing was changed. "
            "Run `ocin recover` first."
        )


def plan_move(state: StoreState, old: str, new: str) -> Plan:
    """Plan `ocin move`: give the sessions of a folder, and of its subfolders, a new folder."""
    _require_known_schema(state)
    _require_a_database(state, allowed_states=("intact",))
    old, new = MovedFolder.checked(old, new)
    destination = state.folders.canonical_path(new) or new
    as_stored = accepted_form(old, state.database.schema.generation) or old
    old_paths = (old, as_stored, os.path.realpath(old))

    plan = Plan("move", moved=MovedFolder(old, destination))
    moves_into_subfolder = is_inside(destination, old)
    for session_id, row in state.database.sessions.items():
        subfolder = _relative_to_any(row.directory, old_paths)
        if subfolder is None or (moves_into_subfolder and is_inside(row.directory, destination)):
            continue
        directory = f"{destination.rstrip('/')}/{subfolder}" if subfolder else destination
        if directory != row.directory:
            plan.new_folders[session_id] = directory
    if not (plan.new_folders or _was_moved_before(state, old_paths, destination)):
        raise NotFoundError(
            f"No session in OpenCode's database belongs to {old}. `ocin doctor` lists the missing "
            "folders, and `ocin list --json` gives each session's folder."
        )
    return plan


def _relative_to_any(directory: str, folders: Collection[str]) -> str | None:
    """Return `directory` relative to the first of the folders that it is in, or None."""
    for folder in folders:
        relative = relative_path(directory, folder)
        if relative is not None:
            return relative
    return None


def _was_moved_before(state: StoreState, old_paths: Collection[str], destination: str) -> bool:
    """Return whether a session in the new folder was once in the old one, as in a second run."""
    for session_id, row in state.database.sessions.items():
        if is_inside(row.directory, destination):
            head = state.head(session_id)
            earlier = row_history.directories(head) if head else set()
            for directory in (row.directory, *earlier):
                if _relative_to_any(directory, old_paths) is not None:
                    return True
    return False
