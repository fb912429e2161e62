"""What can be searched, and what a search finds."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal, NamedTuple, Self, get_args

from opencode_introspect.model.filters import FilterOptions

#: `prompt` is what the user typed. `attached` is any other text that the model or the user saw.
Kind = Literal["prompt", "reply", "reasoning", "input", "output", "title", "attached"]
KINDS: tuple[Kind, ...] = get_args(Kind)
#: How many hits of each session an answer shows, if it goes by session.
HITS_PER_SESSION = 3


class SearchOptions(FilterOptions, total=False):
    """The options of a search as keyword arguments, with the filters."""

    #: The query is a regular expression, in RE2's syntax.
    regex: bool
    #: The query is a question, and the best sessions come first.
    ranked: bool
    case_sensitive: bool
    #: Names from `Kind`, as a list or separated by commas.
    kinds: str | Iterable[str]
    #: Search only the calls of the tool with this name.
    tool: str | None
    #: The full id of a session to leave out, for example that of the calling agent.
    exclude_session: str | None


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


class SessionHits(NamedTuple):
    """A session that matches a search, with a few of its hits."""

    session_id: str
    #: Names the session in every command.
    short_id: str
    title: str
    directory: str
    #: How many of its parts match. None in a ranked search, where a match is a matter of degree.
    matches: int | None
    #: Prompts and replies first. In a ranked search, the best first.
    hits: tuple[Hit, ...]

    @classmethod
    def of(cls, hits: Sequence[Hit], matches: int | None = None) -> Self:
        """Put the hits of one session together. There must be at least one."""
        first = hits[0]
        return cls(
            session_id=first.session_id,
            short_id=first.handle.partition(":")[0],
            title=first.title,
            directory=first.directory,
            matches=matches,
            hits=tuple(hits),
        )

    @classmethod
    def group(cls, hits: Iterable[Hit]) -> list[Self]:
        """Group a list of hits. The sessions are in the order of their first hits."""
        by_session: dict[str, list[Hit]] = {}
        for hit in hits:
            by_session.setdefault(hit.session_id, []).append(hit)
        return [cls.of(own_hits) for own_hits in by_session.values()]

    @property
    def more(self) -> int:
        """How many matches are not among `hits`."""
        return 0 if self.matches is None else self.matches - len(self.hits)
