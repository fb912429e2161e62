"""Decide which missing sessions were lost by accident, and which the user deleted.

`recover` puts back only the lost ones. Each rule is a function that looks at one kind of evidence
and gives its verdict with `Losses.mark_lost` or `Losses.mark_deleted`. These never change an
earlier verdict on the same session, so `RULES` starts with the strongest evidence.
"""

from opencode_introspect.apps.opencode.doctor.losses import (
    corrupt_database,
    incomplete,
    other_sources,
    own_database,
)
from opencode_introspect.apps.opencode.doctor.losses.verdicts import (
    ELSEWHERE,
    GONE,
    JSON_ONLY,
    OTHER_DATABASE,
    SHRUNK,
    V1_ONLY,
    Losses,
)
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.shrink.verdicts import judge_sessions_taken_out

__all__ = [
    "ELSEWHERE",
    "GONE",
    "JSON_ONLY",
    "OTHER_DATABASE",
    "SHRUNK",
    "V1_ONLY",
    "Losses",
    "find_losses",
]

RULES = (
    judge_sessions_taken_out,
    own_database.keep_verdicts_of_earlier_repairs,
    corrupt_database.judge_sessions_missing_from_intact_table,
    own_database.judge_sessions_left_in_v1_tables,
    own_database.judge_messages_without_a_session,
    own_database.judge_sessions_that_vanished_together,
    other_sources.judge_sessions_in_other_stores,
    other_sources.judge_sessions_known_only_to_the_archive,
    other_sources.judge_sessions_from_elsewhere,
    # These judge sessions that OpenCode still lists. They may replace each other's verdicts.
    incomplete.judge_missing_turns,
    incomplete.judge_missing_content,
    incomplete.judge_partly_restored_sessions,
    incomplete.judge_stand_in_rows,
    incomplete.judge_later_v1_turns,
)


def find_losses(state: StoreState) -> Losses:
    """Give a verdict on each session that OpenCode lacks, completely or in part."""
    losses = Losses(state)
    if not state.uses_database:
        _judge_without_a_database(losses)
    elif not state.database.schema.unknown_reason:
        for rule in RULES:
            rule(losses)
    return losses


def _judge_without_a_database(losses: Losses) -> None:
    """Treat an archived session that no JSON file or export has any more as deleted."""
    losses.decided |= losses.in_other_stores
    if losses.state.workspace.source_paths:
        # This is a backup's archive. If it did not see a session vanish, that one is not missing.
        for copies in losses.copies.values():
            losses.decided |= {
                session_id for session_id, vanished_at in copies.items() if not vanished_at
            }
    losses.mark_deleted(losses.archived)
