"""Plan `restore`: put a session's files back, and add to those that have lost something."""

import os
from collections.abc import Iterable, Mapping
from functools import partial
from typing import NamedTuple

from opencode_introspect.apps.claude_code.doctor.outline import Outline
from opencode_introspect.apps.claude_code.doctor.state import ClaudeState
from opencode_introspect.apps.claude_code.repair.applying import FilePlan, FileStep, reason
from opencode_introspect.apps.claude_code.repair.revival import find_revival
from opencode_introspect.apps.claude_code.repair.session_files import SessionFiles
from opencode_introspect.apps.claude_code.repair.writing import (
    FileChange,
    FileWrite,
    NotWrittenError,
)
from opencode_introspect.recovery.phrases import count_sessions, list_short_ids
from opencode_introspect.recovery.stuck import recover_command
from opencode_introspect.support import command_lines
from opencode_introspect.support.words import count

_SHORT_PERIOD_DAYS = 365


class FaultyTranscript(NamedTuple):
    """A transcript that will have the faults again with which it was archived."""

    path: str
    is_unlinked: bool
    is_stuck: bool


def plan_restore(
    state: ClaudeState, session_ids: Iterable[str], new_folders: Mapping[str, str]
) -> FilePlan:
    """Plan to put back some sessions. A subagent comes back with its whole family."""
    plan = FilePlan("restore")
    top_ids = dict.fromkeys(map(state.top_session, session_ids))
    if faulty := add_restore_steps(state, plan, top_ids, new_folders):
        plan.notes.append(
            f"Claude Code could not fully resume {count_sessions(faulty)} even before, and a "
            f"restore is exact. Afterwards run: {recover_command(list(faulty))}"
        )
    return plan


def add_restore_steps(
    state: ClaudeState,
    plan: FilePlan,
    session_ids: Iterable[str],
    new_folders: Mapping[str, str] = {},
) -> dict[str, FaultyTranscript]:
    """Add the steps and notes for those top-level sessions of which Claude Code lacks anything.

    Return the transcripts that need more repairs afterwards.
    """
    faulty = {}
    absent: list[str] = []
    foreign: list[str] = []
    incomplete, refused = [], []
    missing_folders: dict[str, str] = {}
    for session_id in session_ids:
        if session_id not in state.transcripts and state.archived.is_empty(session_id):
            subagents = state.family(session_id)[1:]
            if any(member not in state.sessions for member in subagents):
                plan.not_written[session_id] = "The archive has its subagents, but no transcript."
            continue
        try:
            files = SessionFiles(state, session_id, new_folders.get(session_id))
            is_needed = bool(planned := files.changes())
            if is_needed and (found := _faults(session_id, planned[-1], files.transcript)):
                faulty[session_id] = found
        except (NotWrittenError, OSError) as error:
            plan.not_written[session_id] = reason(error)
            continue
        refused += [session_id] if files.refused_keys else []
        if is_needed and session_id in state.transcripts:
            incomplete.append(session_id)
        elif is_needed:
            (foreign if session_id in state.origins.foreign_sessions else absent).append(session_id)
            if files.folder and not os.path.isdir(files.folder):
                missing_folders[session_id] = files.folder

    changes = partial(_changes, state, new_folders)
    origin = state.origins.describe(foreign) if foreign else ""
    plan.steps += [
        FileStep("restore", "Put {sessions} back in Claude Code.", absent, changes),
        FileStep("restore", f"Add {origin} to Claude Code.", foreign, changes),
        FileStep(
            "restore",
            "Give {sessions} in Claude Code the records and files that only the archive has.",
            incomplete,
            changes,
        ),
    ]
    plan.notes += _notes(state, absent + foreign + incomplete, missing_folders, refused)
    return faulty


def _faults(session_id: str, change: FileChange, transcript: str) -> FaultyTranscript | None:
    """Check a session's last change, if that writes its transcript."""
    if not (isinstance(change, FileWrite) and change.path == transcript):
        return None
    outline = Outline(change.content.lines())
    is_unlinked = bool(outline.breaks) or outline.is_stale
    revival = find_revival(session_id, change.content) if outline.unanswered_errors else None
    is_stuck = bool(revival and revival.is_certain and revival.records)
    return FaultyTranscript(transcript, is_unlinked, is_stuck) if is_unlinked or is_stuck else None


def _changes(
    state: ClaudeState, new_folders: Mapping[str, str], session_id: str
) -> list[FileChange]:
    return SessionFiles(state, session_id, new_folders.get(session_id)).changes()


def _notes(
    state: ClaudeState, written: list[str], missing_folders: dict[str, str], refused: list[str]
) -> list[str]:
    notes = []
    period = state.retention.shortest if written else None
    if period and period.days < _SHORT_PERIOD_DAYS:
        notes.append(
            f"Claude Code's clean-up deletes a restored session again after "
            f"{count(period.days, 'day')} without use. The archive keeps it."
        )
    if missing_folders:
        command = command_lines.join(
            ["ocin", "move", next(iter(missing_folders.values())), "NEW_FOLDER"]
        )
        is_one_folder = len(set(missing_folders.values())) == 1
        others = "" if is_one_folder else "`ocin doctor` lists all missing folders. "
        notes.append(
            f"The folder of {count_sessions(missing_folders)} is not on this computer, and Claude "
            f"Code lists a session only in its own folder. {others}Afterwards run: {command}"
        )
    if refused:
        notes.append(
            f"The archive has files of {count_sessions(refused)} ({list_short_ids(refused)}) with "
            "paths that cannot be theirs. Those files are left out."
        )
    damaged = state.archive.damage.reported().keys() if state.archive else set()
    if partial_ids := [i for i in written if damaged & set(state.family(i))]:
        notes.append(
            f"Partial: {count_sessions(partial_ids)} ({list_short_ids(partial_ids)}). Damage took "
            "records from the archive. If you have a backup, run `ocin sync BACKUP`."
        )
    return notes
