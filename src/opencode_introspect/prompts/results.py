"""What `prompts` returns, and what it needs from an app."""

from datetime import datetime
from typing import Literal, NamedTuple

#: What the user did to the agent's work just before a prompt.
Setback = Literal["interruption", "undo", "refusal"]


class Prompt(NamedTuple):
    """One prompt that the user typed."""

    session_id: str
    message_id: str
    time: datetime
    #: The user's own words, without attached files and without what the app added.
    text: str
    #: Opens the prompt with `show`.
    handle: str
    title: str
    #: The folder of its session's project.
    project: str
    #: Set if it follows an interruption or an undo, or was typed to refuse a tool call. Such a
    #: prompt is often a correction.
    after: Setback | None = None
    #: The user undid this prompt.
    reverted: bool = False


class CommandTemplate(NamedTuple):
    """The text that a slash command stands for. The app fills the gaps between its pieces."""

    name: str
    #: The fixed text before, between and after the gaps. A piece may be empty.
    pieces: tuple[str, ...]
    #: For each gap, the position of its argument. None if it gets other text, such as an output.
    gaps: tuple[int | None, ...]
