"""Plan `recover`: every fix for Claude Code that needs no decision."""

import os
from collections.abc import Sequence
from functools import partial

from opencode_introspect.apps.claude_code.doctor.losses import find_missing
from opencode_introspect.apps.claude_code.doctor.state import ClaudeState
from opencode_introspect.apps.claude_code.doctor.stuck_sessions import find_stuck
from opencode_introspect.apps.claude_code.repair.appending import append
from opencode_introspect.apps.claude_code.repair.applying import FilePlan, FileStep
from opencode_introspect.apps.claude_code.repair.content import Content
from opencode_introspect.apps.claude_code.repair.move import refile
from opencode_introspect.apps.claude_code.repair.relinking import relinking_records
from opencode_introspect.apps.claude_code.repair.restore import add_restore_steps
from opencode_introspect.apps.claude_code.repair.revival import find_revival
from opencode_introspect.recovery.phrases import count_sessions, restore_command
from opencode_introspect.support.json_values import Json


def plan_recover(state: ClaudeState, named_ids: Sequence[str]) -> FilePlan:
    """Plan the fixes for all sessions in use. With `named_ids`, for those only, even if old."""
    missing = find_missing(state)
    plan = FilePlan("recover", lost=missing.lost)
    named = list(dict.fromkeys(map(state.top_session, named_ids)))
    present = [i for i in named or state.transcripts if i in state.transcripts]
    in_use = [i for i in present if named or not state.is_abandoned(i)]

    absent = [i for i in named or missing.lost if i not in state.transcripts]
    shortened = [i for i in present if state.facts[i].is_shortened]
    faulty = add_restore_steps(state, plan, absent + shortened)
    paths = {i: state.transcripts[i].path for i in present} | {i: faulty[i].path for i in faulty}
    in_use = [i for i in in_use if i not in shortened]
    unlinked = [i for i in in_use if state.facts[i].gaps or state.facts[i].is_stale]
    unlinked += [i for i in faulty if faulty[i].is_unlinked]
    stuck = [
        session.id
        for session, has_fix in find_stuck(state, in_use).items()
        if has_fix and (named or session.severity == "error")
    ]
    stuck += [i for i in faulty if faulty[i].is_stuck]
    plan.steps += [
        FileStep(
            "mend",
            "Link the records of {sessions}, so that Claude Code resumes with all of them.",
            unlinked,
            lambda i: append(paths[i], partial(relinking_records, i)),
        ),
        FileStep(
            "revive",
            "Change what the provider refuses in {sessions} of Claude Code. The originals stay.",
            stuck,
            lambda i: append(paths[i], partial(_revival_records, i)),
        ),
        FileStep(
            "refile",
            "File {sessions} where Claude Code looks for them.",
            [i for i in present if state.is_misfiled(i)],
            lambda i: refile(state, i, os.path.realpath(state.folder_of(i)), state.transcripts[i]),
        ),
    ]
    if stuck or unlinked or shortened:
        plan.notes.append("If Claude Code has such a session open, quit it and resume the session.")
    if not named and (left_out := missing.cleaned_up + missing.deleted + missing.elsewhere):
        plan.notes.append(
            f"This leaves out {count_sessions(left_out)} that Claude Code no longer has, or never "
            f"had here. To put one back, run: {restore_command(left_out)}"
        )
    return plan


def _revival_records(session_id: str, content: Content) -> list[Json]:
    revival = find_revival(session_id, content)
    return revival.records if revival else []
