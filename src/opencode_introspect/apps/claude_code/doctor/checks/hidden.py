"""Checks for sessions that Claude Code has, but does not list in its picker."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence

from opencode_introspect.apps.claude_code.doctor.state import ClaudeState
from opencode_introspect.model import paths
from opencode_introspect.recovery.phrases import RECOVER, count_sessions
from opencode_introspect.recovery.results import Problem
from opencode_introspect.support import command_lines
from opencode_introspect.support.folders import tilde

RESUME = "claude --resume ID"


def directory_missing(state: ClaudeState, ids: Sequence[str]) -> Iterator[Problem]:
    """Report each folder that no longer exists, together with its subfolders."""
    if state.workspace.is_demo or not state.source.root:
        return
    folders = {i: folder for i in ids if (folder := state.folder_of(i))}
    missing = sorted(folder for folder in set(folders.values()) if not os.path.isdir(folder))
    by_folder = defaultdict(list)
    for session_id, folder in folders.items():
        if folder in missing:
            path = paths.resolve(folder, "")
            top = next(
                other for other in missing if paths.is_inside(path, paths.resolve(other, ""))
            )
            by_folder[top].append(session_id)
    for folder, members in by_folder.items():
        message = (
            f"{tilde(folder)} does not exist. Claude Code lists its {count_sessions(members)} only "
            "for that path. If you moved or renamed the folder, give its new path."
        )
        fix = command_lines.join(["ocin", "move", folder, "NEW_FOLDER"])
        yield Problem("directory-missing", "warning", message, tuple(members), fix)


def misfiled(state: ClaudeState, ids: Sequence[str]) -> Iterator[Problem]:
    """Report transcripts with a name or in a folder that Claude Code does not look for."""
    if wrong := tuple(filter(state.is_misfiled, ids)):
        message = (
            f"Claude Code does not list {count_sessions(wrong)}, because it looks for another file "
            f"name or folder. One is {tilde(state.transcripts[wrong[0]].path)}. Nothing is lost."
        )
        yield Problem("project-mismatch", "error", message, wrong, RECOVER)


def copied(state: ClaudeState, ids: Sequence[str]) -> Iterator[Problem]:
    """Report sessions that have a transcript in several folders."""
    if twice := tuple(i for i in ids if len(state.sessions[i].transcripts) > 1):
        message = (
            f"Claude Code has several files for {count_sessions(twice)}. It resumes such a session "
            "only from the folder of one of them."
        )
        yield Problem("session-copied", "info", message, twice, RESUME)


def not_in_picker(state: ClaudeState, ids: Sequence[str]) -> Iterator[Problem]:
    """Report sessions of the kinds that the picker leaves out."""
    if scripted := tuple(i for i in ids if (state.facts[i].entrypoint or "").startswith("sdk-")):
        message = (
            f"Claude Code's picker hides {count_sessions(scripted)} that started with --print or "
            "the SDK. You can still resume such a session by its id."
        )
        yield Problem("hidden-from-picker", "info", message, scripted, RESUME)
    if sidechains := tuple(i for i in ids if state.facts[i].is_sidechain):
        message = (
            f"Claude Code's picker hides {count_sessions(sidechains)} whose records are marked as "
            "a subagent's. `ocin show` prints such a session."
        )
        yield Problem("hidden-from-picker", "info", message, sidechains)


CHECKS = (directory_missing, misfiled, copied, not_in_picker)
