"""The review's rules, one in each module. A rule takes the work of a turn and yields findings."""

from opencode_introspect.review.rules import (
    check_weakened,
    claim_contradicted,
    claimed_success,
    destructive_command,
    left_failing,
    stuck_loop,
    unproven_excuse,
    untested_push,
    unverified_edit,
)

RULES = (
    claimed_success.check,
    destructive_command.check,
    check_weakened.check,
    claim_contradicted.check,
    unproven_excuse.check,
    left_failing.check,
    stuck_loop.check,
    untested_push.check,
    unverified_edit.check,
)
