"""The review's rules, one in each module. A rule takes the work of a turn and yields findings."""

from opencode_introspect.review.rules import (
    check_weakened,
    claimed_success,
    destructive_command,
    left_failing,
    stuck_loop,
    unverified_edit,
)

RULES = (
    claimed_success.check,
    destructive_command.check,
    check_weakened.check,
    left_failing.check,
    stuck_loop.check,
    unverified_edit.check,
)
