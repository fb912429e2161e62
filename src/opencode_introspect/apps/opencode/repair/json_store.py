"""Repair the JSON files that OpenCode 1.1 and older use, and undo that."""

import os
from collections import defaultdict
from collections.abc import Iterator

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.doctor.stuck.rows import RowEdit
from opencode_introspect.apps.opencode.export.document import export_family
from opencode_introspect.apps.opencode.inspection import json_store
from opencode_introspect.apps.opencode.inspection.json_store import DamagedFile
from opencode_introspect.apps.opencode.projects import GLOBAL, Folders
from opencode_introspect.apps.opencode.repair.outcome import WriteOutcome
from opencode_introspect.apps.opencode.repair.plans import Plan
from opencode_introspect.apps.opencode.repair_mark import body_digest
from opencode_introspect.apps.opencode.writing import json_files
from opencode_introspect.apps.opencode.writing.json_files import FileRewrite, content_of
from opencode_introspect.archive.store import now
from opencode_introspect.model.records import Stored
from opencode_introspect.recovery.journal import NO_SESSION, Applied, Journal, JournalEntry
from opencode_introspect.support import jsonio
from opencode_introspect.support.json_values import Json, parsed

_CHANGED_MEANWHILE = "OpenCode changed it meanwhile. Run the command again"


def write_plan(state: StoreState, plan: Plan, journal: Journal) -> WriteOutcome:
    """Write a plan's changes to files. The archive must be up to date."""
    outcome = WriteOutcome()
    if state.json_store is None:
        return outcome
    number = journal.begin(plan.command, state.json_store.store.path)
    for session_id, changes in _changes_by_session(state, plan, outcome):
        logged = [change.to_json() for change in changes]
        journal.add(
            number, [JournalEntry(session_id, logged, fingerprint=None, files={}, loss=None)]
        )
        if not json_files.write(changes):
            outcome.not_written[session_id] = _CHANGED_MEANWHILE
    journal.finish(number)
    return outcome


def reverse_plan(journal: Journal, last: Applied) -> list[str]:
    """Reverse a plan. Return the sessions whose files OpenCode has written since, which stay."""
    kept = []
    for entry in journal.entries(last.number):
        changes = [json_files.from_json(values).reversed() for values in reversed(entry.changes)]
        if not json_files.write(changes) and entry.session != NO_SESSION:
            kept.append(entry.session)
    return list(dict.fromkeys(kept))


def _changes_by_session(
    state: StoreState, plan: Plan, outcome: WriteOutcome
) -> Iterator[tuple[str, list[FileRewrite]]]:
    """Yield the changes that belong together. Each is worked out after the last was written."""
    damaged: dict[str | None, list[DamagedFile]] = defaultdict(list)
    for file in plan.damaged_files:
        damaged[file.session_id].append(file)
    for session_id, files in damaged.items():
        stored = state.workspace.archive.stored(session_id) if session_id else None
        rebuilt = _exported_objects(stored) if stored else {}
        changes = []
        for file in files:
            before = content_of(file.path)
            if before is None or json_store.is_sound(file.kind, before):
                continue  # A running OpenCode was in the middle of writing it.
            after = _archived_file(file.kind, file.id, stored)
            if after is None:
                after = _rebuilt_file(state, file, rebuilt)
                outcome.fixed_records += after is not None
                outcome.dropped_records += after is None
            changes.append(FileRewrite(file.path, before, after))
        yield session_id or NO_SESSION, changes
    for session_id, revival in plan.revive.items():
        rewrites = [rewrite for edit in revival.edits if (rewrite := _edited_file(edit))]
        if len(rewrites) == len(revival.edits):
            yield session_id, rewrites
        else:
            outcome.not_written[session_id] = _CHANGED_MEANWHILE
    for session_id, project_id in plan.json_projects.items():
        yield session_id, _move_to_project(state, session_id, project_id)


def _edited_file(edit: RowEdit) -> FileRewrite | None:
    """Turn the edit of a row into that of its file. Return None if the file has changed since."""
    path = edit.key["path"]
    before = content_of(path)
    if before is None or body_digest(before) != edit.expected_digest:
        return None
    # A remedy may replace the whole record, and a file needs the ids that a row has in columns.
    old = parsed(before) or {}
    ids = {name: old[name] for name in ("id", "sessionID", "messageID") if name in old}
    return FileRewrite(path, before, jsonio.dumps(jsonio.loads(edit.values["data"].encode()) | ids))


def _archived_file(kind: str, key: str, stored: Stored | None) -> bytes | None:
    """Return the newest sound version of a file that the archive has."""
    if stored is None:
        return None
    for record in stored.records[::-1]:
        is_version = (record.kind, record.key) == (kind, key) and not record.columns
        if is_version and json_store.is_sound(kind, record.body):
            return record.body
    return None


def _exported_objects(stored: Stored) -> dict[str, Json]:
    """Return a session's own object, its messages and its parts by id, with stand-ins for gaps.

    An export of 1.x holds the same objects as the files do.
    """
    export, _ = export_family([stored], generation=1)
    found = [export["info"]]
    for message in export["messages"]:
        found += [message["info"], *message["parts"]]
    return {item["id"]: item for item in found}


def _rebuilt_file(state: StoreState, file: DamagedFile, rebuilt: dict[str, Json]) -> bytes | None:
    """Make a file from what the other records say. Return None if it can only be removed."""
    if file.kind in json_store.LISTS:
        return b"[]"
    if file.kind == kinds.PROJECT_INFO:
        return _project_file(state, file.id)
    if (content := rebuilt.get(file.id)) is None:
        return None
    if file.kind == kinds.SESSION_INFO:
        content = content | {"projectID": os.path.basename(os.path.dirname(file.path))}
    return jsonio.dumps(content)


def _project_file(state: StoreState, project_id: str) -> bytes | None:
    """Return a project's archived file, or else make one from a folder of its sessions."""
    files = state.json_store
    assert files
    members = [
        session_id
        for session_id, folder in files.storage_folders.items()
        if os.path.basename(folder) == project_id
    ]
    for session_id in members:
        if body := _archived_file(kinds.PROJECT_INFO, session_id, state.head(session_id)):
            return body
    if not members:
        return None  # OpenCode makes it again when it needs it.
    directory = files.sessions[members[0]].directory
    project = Folders(json_store.PROJECT_RULES).project(directory)
    worktree = project.root if project and project.id == project_id else directory
    fields = {"worktree": "/"} if project_id == GLOBAL else {"worktree": worktree, "vcs": "git"}
    times = {"created": now(), "updated": now()}
    return jsonio.dumps({"id": project_id, **fields, "sandboxes": [], "time": times})


def _move_to_project(state: StoreState, session_id: str, project_id: str) -> list[FileRewrite]:
    """Move a session's own file to another project's folder. The new file is written first."""
    assert state.json_store
    old_folder = state.json_store.storage_folders[session_id]
    old = f"{old_folder}/{session_id}.json"
    new = f"{os.path.dirname(old_folder)}/{project_id}/{session_id}.json"
    body = content_of(old)
    if (info := parsed(body or b"")) is None:
        return []
    moved = jsonio.dumps(info | {"projectID": project_id})
    return [FileRewrite(new, content_of(new), moved), FileRewrite(old, body, None)]
