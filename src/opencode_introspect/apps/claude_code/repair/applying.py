"""Run a repair: make its plan, and with `--apply` also archive, write and verify."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from typing import NamedTuple

from opencode_introspect.apps.claude_code import NAME
from opencode_introspect.apps.claude_code.doctor.losses import NEVER_HAD
from opencode_introspect.apps.claude_code.doctor.state import ClaudeState
from opencode_introspect.apps.claude_code.repair import writing
from opencode_introspect.apps.claude_code.repair.writing import (
    FileChange,
    FileRename,
    NotWrittenError,
)
from opencode_introspect.archive.sync import sync_source
from opencode_introspect.recovery.disk_space import require_room
from opencode_introspect.recovery.journal import Journal, JournalEntry
from opencode_introspect.recovery.phrases import count_sessions, list_short_ids
from opencode_introspect.recovery.results import Repair, Step
from opencode_introspect.workspace.workspace import Workspace


class FileStep(NamedTuple):
    """One kind of change, to some top-level sessions."""

    kind: str
    #: `{sessions}` stands for their number.
    message: str
    session_ids: list[str]
    #: Works out one session's changes from its files as they are at that moment.
    changes: Callable[[str], list[FileChange]]


@dataclass
class FilePlan:
    command: str
    steps: list[FileStep] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    #: The sessions that `recover` would put back, each with its finding's code.
    lost: dict[str, str] = field(default_factory=dict)
    #: The sessions that cannot be written, each with the reason.
    not_written: dict[str, str] = field(default_factory=dict)


def sync(workspace: Workspace) -> None:
    """Archive all that is new in Claude Code's folders."""
    workspace.look_again()
    for source in workspace.found.sources:
        if source.app == NAME:
            with workspace.tolerating(source):
                sync_source(workspace.archive, source, workspace.reporter)
    workspace.look_again()


def repair(
    workspace: Workspace, planner: Callable[[ClaudeState], FilePlan], *, apply: bool
) -> Repair:
    """Make a plan with `planner`. Carry it out only if `apply` is set."""
    sync(workspace)  # So the archive has every original, and the plan knows every version.
    if not apply:
        return _report(planner(ClaudeState(workspace)), applied=False)
    with closing(Journal(workspace.storage.archive_path, NAME)) as journal:
        state = ClaudeState(workspace)
        plan = planner(state)
        if any(step.session_ids for step in plan.steps):
            _write(state, plan, journal)
            sync(workspace)
        return _report(plan, applied=True)


def _write(state: ClaudeState, plan: FilePlan, journal: Journal) -> None:
    restored = [i for step in plan.steps if step.kind == "restore" for i in step.session_ids]
    if state.archive:
        members = (member for session_id in restored for member in state.family(session_id))
        require_room(state.root, state.archive.size(members))
    notes = state.repair_notes
    notes.set_lost(notes.lost | plan.lost)  # After half a recovery, the rest would look deleted.
    number = journal.begin(plan.command, state.root)
    tasks = [(step, session_id) for step in plan.steps for session_id in step.session_ids]
    for done, (step, session_id) in enumerate(tasks, start=1):
        if session_id in plan.not_written:  # A later step builds on the earlier ones.
            continue
        is_new = step.kind == "carry" or session_id in state.origins.foreign_sessions
        try:
            changes = step.changes(session_id)
            for change in changes:
                writing.require_inside(state.root, change.path)
                if isinstance(change, FileRename):
                    writing.require_inside(state.root, change.to)
            entry = JournalEntry(
                session=session_id,
                changes=writing.describe(changes),
                fingerprint=None,
                files={},
                loss=plan.lost.get(session_id, NEVER_HAD if is_new else None),
            )
            journal.add(number, [entry])
            for change in changes:
                writing.carry_out(change)
        except (NotWrittenError, OSError) as error:
            plan.not_written[session_id] = reason(error)
        state.workspace.reporter.progress("Writing", done, len(tasks))
    journal.finish(number)
    written = set(restored) - plan.not_written.keys()
    notes.set_lost({i: code for i, code in notes.lost.items() if i not in written})


def reason(error: Exception) -> str:
    """Say in a sentence why a session was not written."""
    if isinstance(error, OSError):
        return f"{error.filename or 'A file'}: {error.strerror or error}."
    return str(error)


def _report(plan: FilePlan, *, applied: bool) -> Repair:
    """Describe a plan, leaving out the sessions that cannot be written."""
    steps, notes = [], []
    for step in plan.steps:
        if ids := [i for i in step.session_ids if i not in plan.not_written]:
            message = step.message.replace("{sessions}", count_sessions(ids), 1)
            steps.append(Step(step.kind, message, tuple(ids)))
    for why in dict.fromkeys(plan.not_written.values()):
        ids = [session_id for session_id, own in plan.not_written.items() if own == why]
        notes.append(f"Not written: {count_sessions(ids)} ({list_short_ids(ids)}). {why}")
    return Repair(
        applied=applied and bool(steps),
        actions=steps,
        notes=notes + plan.notes,
        left=tuple(sorted(plan.not_written)) if applied else (),
    )
