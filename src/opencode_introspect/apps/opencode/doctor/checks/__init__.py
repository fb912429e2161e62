"""Doctor's checks. Each is a function that looks for one cause and yields its findings."""

from collections.abc import Callable, Iterator

from opencode_introspect.apps.opencode.doctor.checks import (
    broken_sessions,
    hidden_sessions,
    maintenance,
    missing_data,
    unread_stores,
)
from opencode_introspect.apps.opencode.doctor.losses import Losses
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.shrink import findings as shrink_findings
from opencode_introspect.recovery.results import Problem

Check = Callable[[StoreState, Losses], Iterator[Problem]]

CHECKS: tuple[Check, ...] = (
    *missing_data.CHECKS,
    *unread_stores.CHECKS,
    *broken_sessions.CHECKS,
    *hidden_sessions.CHECKS,
    *shrink_findings.CHECKS,
    *maintenance.CHECKS,
)
