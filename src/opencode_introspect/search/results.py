"""What can be searched, and what a search finds."""

from datetime import datetime
from typing import Literal, NamedTuple, get_args

#: `prompt` is what the user typed. `attached` is any other text that the model or the user saw.
Kind = Literal["prompt", "reply", "reasoning", "input", "output", "title", "attached"]
KINDS: tuple[Kind, ...] = get_args(Kind)


class Hit(NamedTuple):
    """A part, a message or a title that matches a search."""

    session_id: str
    #: Both are None for a title. A message's own text, such as its error, has no part.
    message_id: str | None
    part_id: str | None
    kind: Kind
    snippet: str
    #: Where the match starts and ends in the snippet.
    span: tuple[int, int]
    #: Opens this place with `show`.
    handle: str
    time: datetime
    tool: str | None
    title: str
    directory: str
    #: How well the session matches a ranked search.
    score: float | None = None
