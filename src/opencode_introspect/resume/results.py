"""The result of `resume`, and what it hands to an app."""

from typing import NamedTuple

from opencode_introspect.model.launch import Launch
from opencode_introspect.model.session import Message, Session
from opencode_introspect.recovery.results import Step


class Resumption(NamedTuple):
    """How to continue a session, and what must be written first."""

    #: The session to continue. While a copy in another app is only planned, it is the original.
    session: Session
    #: The plan, as in `Repair`. It has no actions if the app can open the session as it is.
    applied: bool
    actions: list[Step]
    notes: list[str]
    #: What to start, and the same as a shell command. Both are None until the plan is applied.
    launch: Launch | None = None
    command: str | None = None
    #: The folder of a session that is yet to be written, if it is not on this computer.
    missing_folders: tuple[str, ...] = ()


class ToolNames(NamedTuple):
    """An app's names for a tool that other apps have too."""

    #: What the tool is called between apps: `shell`, `read`, `write`, `edit`, `grep`, `glob`,
    #: `fetch`, `subagent` or `todos`.
    common: str
    own: str
    #: Maps the common name of an argument to the app's name. Others have one name everywhere.
    arguments: dict[str, str]


class Handover(NamedTuple):
    """A copy of a session, for another app to write.

    Each message is a `prompt`, a `reply`, a `note` to the model, or a `compaction`, and the model
    needs none from before the last compaction. Their times rise, and end before `session.created`.
    Each part is text, a finished tool call, or an image. In a reply, the calls come last, and an
    image belongs to the call before it. Every id is 32 hex digits.
    """

    session: Session
    messages: tuple[Message, ...]
    original: Session
    #: The names in which the calls are written.
    tools: tuple[ToolNames, ...]
    #: The plan, as the user reads it.
    step: Step
    notes: list[str]
