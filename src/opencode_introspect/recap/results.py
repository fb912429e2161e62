"""A recap: what another session needs to continue some work."""

from typing import NamedTuple

from opencode_introspect.model.session import Session
from opencode_introspect.review.results import Answer, Check, Ending, FileChange


class RecapTurn(NamedTuple):
    """What the user asked in one turn, and what the model said last."""

    number: int
    asked: str
    said: str
    answers: tuple[Answer, ...] = ()


class Recap(NamedTuple):
    """A summary of a session, from which another session can continue the work."""

    session: Session
    #: The first prompt.
    goal: str
    #: The turns that were not undone, oldest first.
    done: tuple[RecapTurn, ...]
    #: What all the turns and their subagents did to each file, last changed first.
    files: tuple[FileChange, ...]
    #: The last run of each check, failures first. `edited_after` covers later turns too.
    checks: tuple[Check, ...]
    #: How the last turn ended, if there is one.
    ended: Ending | None
    #: Unfinished todos, prompts that were never sent, and what a review warns of.
    open: tuple[str, ...]
    #: How many secrets are masked.
    masked: int = 0
    #: How many entries were dropped from each list, if the recap was shortened.
    left_out: dict[str, int] | None = None

    def recounted(self) -> "Recap":
        """Lower `masked` to the number of labels that the recap still contains."""
        if not self.masked:
            return self
        return self._replace(masked=min(self.masked, str(self).count("[redacted ")))
