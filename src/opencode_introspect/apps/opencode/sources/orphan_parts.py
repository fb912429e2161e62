"""Find the parts whose message file is missing, in the layout where all parts share one folder."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby

from opencode_introspect.apps.opencode.sources.json_layouts import (
    SessionPaths,
    json_ids,
    list_folder,
    read_object,
)
from opencode_introspect.support.json_values import Json, label


def find_lost_messages(
    parts_folder: str, sessions: Mapping[str, SessionPaths]
) -> dict[str, list[str]]:
    """Return, by session, the ids of the messages of which only the parts are left."""
    existing_ids = {session_id: json_ids(paths.messages) for session_id, paths in sessions.items()}
    all_present = {
        message_id for message_ids in existing_ids.values() for message_id in message_ids
    }
    missing = defaultdict(list)
    for message_id in list_folder(parts_folder):
        if message_id not in all_present and (owner := _session_of(f"{parts_folder}/{message_id}")):
            missing[owner].append(message_id)
    return {
        owner: _without_undone(ids, existing_ids[owner], sessions[owner])
        if owner in existing_ids
        else ids
        for owner, ids in missing.items()
    }


def _session_of(folder: str) -> str | None:
    """Return the session that a folder's parts name, if that id is safe to use in a path."""
    for part in _read_parts(folder):
        if session_id := label(part.get("sessionID")):
            return session_id if session_id.replace("_", "").isalnum() else None
    return None


def _without_undone(missing: list[str], existing_ids: list[str], paths: SessionPaths) -> list[str]:
    """Leave out the missing messages that an undo deleted.

    At the prompt after an undo, OpenCode 1.1 deletes the undone messages but not their parts. Such
    a run of missing messages starts with a prompt, and another prompt follows it.
    """
    missing_ids = set(missing)
    in_order = sorted(missing + existing_ids)
    runs = [list(run) for _, run in groupby(in_order, lambda key: key in missing_ids)]
    lost = []
    for run, next_run in zip(runs, [*runs[1:], None], strict=True):
        if run[0] not in missing_ids:
            continue
        first_parts = _read_parts(f"{paths.parts}/{run[0]}")
        starts_with_prompt = all(part.get("type") != "step-start" for part in first_parts)
        next_message = read_object(f"{paths.messages}/{next_run[0]}.json") if next_run else None
        if not (starts_with_prompt and next_message and next_message.get("role") == "user"):
            lost += run
    return lost


def _read_parts(folder: str) -> Iterator[Json]:
    for part_id in json_ids(folder):
        yield read_object(f"{folder}/{part_id}.json") or {}
