"""Tell the sessions that were lost by accident from those that the user deleted.

`recover` puts back only the lost ones. Each rule is a function that looks at one kind of evidence
and gives its verdict with `Losses.mark_lost` or `Losses.mark_deleted`. The first verdict on a
session stands, so `RULES` starts with the strongest evidence.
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
    V1_ONLY,
    Losses,
)
from opencode_introspect.apps.opencode.doctor.store_state import StoreState

__all__ = ["ELSEWHERE", "GONE", "JSON_ONLY", "OTHER_DATABASE", "V1_ONLY", "Losses", "find_losses"]

RULES = (
    own_database.keep_verdicts_of_earlier_repairs,
    corrupt_database.absent_from_intact_table_means_deleted,
    own_database.judge_sessions_left_in_v1_tables,
    own_database.judge_messages_without_a_session,
    own_database.judge_sessions_that_vanished_together,
    other_sources.judge_sessions_in_other_stores,
    other_sources.judge_sessions_known_only_to_the_archive,
    other_sources.judge_sessions_from_elsewhere,
    # These judge sessions that OpenCode still lists. They may replace each other's verdicts.
    incomplete.missing_turns_are_lost,
    incomplete.missing_content_is_lost,
    incomplete.gaps_that_a_backup_can_fill_are_lost,
    incomplete.stand_in_rows_are_lost,
    incomplete.later_v1_turns_are_lost,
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
    if losses.state.workspace.given:
        # The archive is that of a backup. What it saw in place was not missing at that time.
        for copies in losses.copies.values():
            losses.decided |= {
                session_id for session_id, vanished_at in copies.items() if not vanished_at
            }
    losses.mark_deleted(losses.archived)
