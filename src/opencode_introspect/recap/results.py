"""What another session needs to pick some work up."""

from typing import NamedTuple

from opencode_introspect.model.session import Session
from opencode_introspect.review.results import Answer, Check, Ending, FileChange


class RecapTurn(NamedTuple):
    number: int
    asked: str
    #: The last thing that the model said in it.
    said: str
    answers: tuple[Answer, ...] = ()


class Recap(NamedTuple):
    session: Session
    #: The first prompt.
    goal: str
    #: The turns that were not undone, oldest first.
    done: tuple[RecapTurn, ...]
    #: What all the turns and their subagents did to each file, last changed first.
    files: tuple[FileChange, ...]
    #: The last run of each check, failures first. `edited_after` reaches to the session's end.
    checks: tuple[Check, ...]
    #: How the last turn ended, if there is one.
    ended: Ending | None
    #: Unfinished todos, prompts that were never sent, and what a review warns of.
    open: tuple[str, ...]
    #: How many secrets are masked.
    masked: int = 0
    #: Once it is shortened to a budget, how many entries each list lost.
    left_out: dict[str, int] | None = None

    def recounted(self) -> "Recap":
        """Count only as many secrets as would have stood in what is left."""
        return self._replace(masked=self.masked and min(self.masked, str(self).count("[redacted ")))
