"""One function for each cause of missing sessions. Each yields its findings."""

from collections.abc import Callable, Iterator

from opencode_introspect.doctor.checks import absent, archive, unlisted, unusable, upkeep
from opencode_introspect.doctor.losses import Losses
from opencode_introspect.doctor.scene import StoreState
from opencode_introspect.model.recovery import Problem

Check = Callable[[StoreState, Losses], Iterator[Problem]]

CHECKS: tuple[Check, ...] = (
    *archive.CHECKS,
    *absent.CHECKS,
    *unusable.CHECKS,
    *unlisted.CHECKS,
    *upkeep.CHECKS,
)
