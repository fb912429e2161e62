"""Sort the archived sessions that Claude Code does not have by the likely cause."""

import os
from collections import defaultdict
from dataclasses import dataclass, field

from opencode_introspect.apps.claude_code import NAME
from opencode_introspect.apps.claude_code.doctor.state import ClaudeState
from opencode_introspect.apps.claude_code.sources import layout

#: The codes under which a repair notes what it has still to put back.
GONE, ELSEWHERE = "sessions-gone", "sessions-elsewhere"
#: In the journal: Claude Code never had the session here, so after an undo it is not missed.
NEVER_HAD = "never-had"


@dataclass
class MissingSessions:
    """The ids of top-level sessions."""

    #: `recover` puts these back: all were deleted at once, or this is a new computer.
    wiped: list[str] = field(default_factory=list)
    offered: list[str] = field(default_factory=list)
    #: Old enough for the clean-up, and too young for it.
    cleaned_up: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    #: They are from another machine or a lone file, or are in another root folder.
    elsewhere: list[str] = field(default_factory=list)
    in_other_root: list[str] = field(default_factory=list)

    @property
    def lost(self) -> dict[str, str]:
        """The sessions that `recover` puts back, each with its finding's code."""
        return dict.fromkeys(self.wiped, GONE) | dict.fromkeys(self.offered, ELSEWHERE)


def has_projects_folder(state: ClaudeState) -> bool:
    """Tell whether the folder of all transcripts exists. The clean-up never removes it."""
    return os.path.isdir(os.path.join(state.root, layout.PROJECTS))


def find_missing(state: ClaudeState) -> MissingSessions:
    missing = MissingSessions()
    if state.archive is None or state.workspace.source_paths:
        return missing
    sources, notes = state.archive.sources(), state.repair_notes
    is_unused = not state.sessions
    #: When each session vanished from this machine. It is 0 if no sync has seen that yet.
    vanished: dict[str, int] = {}
    in_other_root, absent = set(), set()
    for session_id, source, _, when in state.archive.every_copy(NAME):
        is_local = source not in state.origins.foreign_sources
        is_unused = is_unused and (not is_local or session_id in notes.deleted)
        if session_id in state.transcripts:
            continue
        absent.add(session_id)
        if source == state.source.name or (is_local and (when or sources[source].imported)):
            vanished[session_id] = when
        elif is_local:
            in_other_root.add(session_id)

    by_time = defaultdict(list)
    for session_id in sorted(absent):
        if state.top_session(session_id) != session_id or state.archived.is_empty(session_id):
            continue
        if code := notes.lost.get(session_id):
            if code == GONE:
                missing.wiped.append(session_id)
            else:
                missing.offered.append(session_id)
        elif session_id in in_other_root:
            missing.in_other_root.append(session_id)
        elif session_id not in vanished:
            if is_unused:
                missing.offered.append(session_id)
            else:
                missing.elsewhere.append(session_id)
        elif not _was_removed_by_undo(state, session_id):
            by_time[vanished[session_id]].append(session_id)
    for when, ids in by_time.items():
        if _was_a_wipe(state, when, ids):
            missing.wiped += ids
            continue
        for session_id in ids:
            is_old = state.retention.is_due(state.modified(session_id), when or state.now)
            if is_old:
                missing.cleaned_up.append(session_id)
            else:
                missing.deleted.append(session_id)
    return missing


def _was_removed_by_undo(state: ClaudeState, session_id: str) -> bool:
    removed_at = state.repair_notes.deleted.get(session_id, 0)
    return 0 < state.modified(session_id) <= removed_at


def _was_a_wipe(state: ClaudeState, when: int, ids: list[str]) -> bool:
    """Tell whether all sessions vanished at once, and not all of them by the clean-up.

    Once the clean-up would have deleted them anyway, it no longer counts as a wipe.
    """
    assert state.archive is not None
    if when:
        _, stayed = state.archive.vanishings().get((state.source.name, when), (0, 1))
    else:
        stayed = len(state.archive.fingerprints(state.source.name).keys() & state.sessions.keys())
    if stayed:
        return False
    if not has_projects_folder(state):
        return True
    is_young = (not state.retention.is_due(state.modified(i), state.now) for i in ids)
    return len(ids) > 1 and any(is_young)
