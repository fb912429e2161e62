"""What `files` returns."""

from datetime import datetime
from typing import NamedTuple

from opencode_introspect.model.session import Action


class FileEvent(NamedTuple):
    """What one tool call did to one file."""

    path: str
    session_id: str
    message_id: str
    action: Action
    time: datetime
    tool: str
    #: Opens the message with `show`.
    handle: str
    title: str
    directory: str
    #: The start of the prompt that the agent was working on.
    prompt: str | None
    added: int
    removed: int
    #: A shell command changed the file, according to its arguments or to a snapshot.
    inferred: bool
    #: The user undid it.
    reverted: bool = False
    #: None unless it was asked for.
    diff: str | None = None
    #: The command line, if the action is inferred.
    command: str | None = None
