"""What `install` and `uninstall` report."""

from typing import Literal, NamedTuple

SetupPart = Literal["skill", "mcp", "plugin", "hooks", "timer", "mirror"]
SETUP_PARTS: tuple[SetupPart, ...] = ("skill", "mcp", "plugin", "hooks", "timer", "mirror")

#: `keep`: it is already correct. `skip`: it belongs to the user, or this machine cannot do it.
#: `fail`: the user must fix something first.
StepAction = Literal["create", "edit", "remove", "enable", "disable", "keep", "skip", "fail"]


class SetupStep(NamedTuple):
    """One thing that `install` or `uninstall` does, or plans to do."""

    part: SetupPart
    action: StepAction
    #: A file, or the name of a scheduler.
    target: str
    detail: str = ""

    @property
    def changes(self) -> bool:
        return self.action not in ("keep", "skip", "fail")


class SetupReport(NamedTuple):
    applied: bool
    actions: tuple[SetupStep, ...]
