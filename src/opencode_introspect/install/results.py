"""What `install` and `uninstall` report."""

from typing import Literal, NamedTuple

SetupPart = Literal["skill", "mcp", "plugin", "timer"]
SETUP_PARTS: tuple[SetupPart, ...] = ("skill", "mcp", "plugin", "timer")

#: `keep`: it is right already. `skip`: it is the user's own, or this machine cannot do it.
#: `fail`: something needs mending first.
Verb = Literal["create", "edit", "remove", "enable", "disable", "keep", "skip", "fail"]


class SetupStep(NamedTuple):
    part: SetupPart
    action: Verb
    #: A file, or the name of a scheduler.
    target: str
    detail: str = ""

    @property
    def changes(self) -> bool:
        return self.action not in ("keep", "skip", "fail")


class SetupReport(NamedTuple):
    applied: bool
    actions: tuple[SetupStep, ...]
