"""What can be searched, and what a search finds."""

from datetime import datetime
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

if TYPE_CHECKING:
    pass

#: `prompt` is what the user typed. `attached` is what else the model was given or the user shown.
Kind = Literal["prompt", "reply", "reasoning", "input", "output", "title", "attached"]
KINDS: tuple[Kind, ...] = get_args(Kind)


class Hit(NamedTuple):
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
    #: How well the session fits a ranked search.
    score: float | None = None
