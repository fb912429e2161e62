"""The results of reviewing one session, and of reviewing many."""

from datetime import datetime
from typing import Literal, NamedTuple

from opencode_introspect.model.session import Action, Session, Todo

Outcome = Literal["pass", "fail", "unknown"]
Severity = Literal["error", "warning", "info"]
Ending = Literal["finished", "interrupted", "cut-off", "failed"]
#: `task` is a script that may run any of the others, such as `make ci`.
CheckKind = Literal["test", "lint", "format", "types", "build", "task"]
FileKind = Literal["source", "test", "check-config", "other"]
#: `refused`: a permission was not given. `tool`: a tool reported an error. `command`: a command
#: ended with an exit code other than 0. `model`: the provider gave an error instead of a reply.
FailureKind = Literal["refused", "tool", "command", "model"]

#: Worst first.
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")
CODES = (
    "claimed-success-over-failure",
    "destructive-command",
    "check-weakened",
    "claim-contradicted",
    "unproven-pre-existing",
    "left-failing",
    "stuck-loop",
    "untested-push",
    "unverified-edit",
)


class Finding(NamedTuple):
    """A problem that a rule found in one turn."""

    code: str
    severity: Severity
    message: str
    message_id: str
    #: Quoted from the session, on one line.
    evidence: str
    #: The turn of the reviewed session.
    turn: int
    #: The session that has the message: the reviewed one, or one of its subagents.
    session_id: str
    part_id: str
    #: Opens this place with `show`.
    handle: str


class FileChange(NamedTuple):
    """The total of what was done to one file."""

    #: Relative to the session's directory, if the file is inside it.
    path: str
    action: Action
    #: Both are None where only a command changed the file, which leaves no diff.
    added: int | None
    removed: int | None
    kind: FileKind


class Check(NamedTuple):
    """The runs of one test, lint, format check, type check or build in a turn."""

    command: str
    kind: CheckKind
    #: How it stands, from the last run that told anything. `summary` and `handle` are that run's.
    outcome: Outcome
    outcomes: tuple[Outcome, ...]
    summary: str
    #: Code changed later in the turn.
    edited_after: bool
    message_id: str
    handle: str
    #: The other command that ran the same check later, if that run gives the outcome.
    settled_by: str | None = None


class Answer(NamedTuple):
    """What the user answered when the model asked through a tool."""

    question: str
    answer: str


class TurnReview(NamedTuple):
    """A summary of one turn, including the work of the subagents that it started."""

    number: int
    #: The id of its prompt.
    message_id: str
    handle: str
    started: datetime
    #: The start of the user's own words.
    asked: str
    changed: tuple[FileChange, ...]
    commits: int
    pushes: int
    checks: tuple[Check, ...]
    #: Other commands that ran a program or made a request to one.
    ran: tuple[str, ...]
    #: The start of the final reply.
    said: str
    #: The last list of todos that the turn wrote.
    todos: tuple[Todo, ...]
    ended: Ending
    seconds: float
    cost: float
    tool_calls: int
    tool_errors: int
    #: Calls that repeated a failed call with no edit in between.
    retries: int
    subagents: int
    model: str | None
    agent: str | None
    #: The user undid it, or a fork copied it from another session. Such a turn has no findings.
    reverted: bool
    copied: bool
    answers: tuple[Answer, ...] = ()
    #: The list price of its calls that have no recorded cost.
    estimate: float | None = None

    @property
    def open_todos(self) -> tuple[Todo, ...]:
        return tuple(todo for todo in self.todos if todo.status not in ("completed", "cancelled"))


class Review(NamedTuple):
    """The review of one session."""

    session: Session
    turns: tuple[TurnReview, ...]
    #: Worst first.
    findings: tuple[Finding, ...]
    #: What the review could not see, or left out.
    notes: tuple[str, ...]
    #: How each check stands at the end of the session, failures first.
    checks: tuple[Check, ...] = ()


class ReviewMark(NamedTuple):
    """A summary of the findings of a session that has an error or a warning."""

    #: The severity of its worst finding.
    severity: Severity
    #: How many findings it has of each code, worst first.
    counts: dict[str, int]
    worst: Finding


class Flagged(NamedTuple):
    """A session that has an error or a warning."""

    session: Session
    mark: ReviewMark


class Rates(NamedTuple):
    """Statistics on the work of one model or agent, including its work as a subagent."""

    key: str
    sessions: int
    #: How many of those sessions have an error or a warning about its work.
    flagged: int
    turns: int
    findings: int
    tool_calls: int
    tool_errors: int
    retries: int
    #: `flagged / sessions`, `tool_errors / tool_calls` and `retries / tool_calls`.
    finding_rate: float
    tool_error_rate: float
    retry_rate: float


class Overview(NamedTuple):
    """The review of many sessions."""

    #: How many sessions were reviewed, and how many are flagged. A subagent counts with its parent.
    reviewed: int
    flagged: int
    #: The flagged sessions, worst first, up to the limit.
    sessions: tuple[Flagged, ...]
    models: tuple[Rates, ...]
    agents: tuple[Rates, ...]
    #: How many other sessions were cut off or ended in an error, and the latest up to the limit.
    #: They have no findings only because their last turn could not be assessed.
    total_unfinished: int = 0
    unfinished: tuple[Session, ...] = ()
    #: How many sessions are left out because the time that the caller allowed ran out.
    waiting: int = 0


class FailureCause(NamedTuple):
    """Calls that failed for the same reason. `reason` to `handle` describe the latest of them."""

    kind: FailureKind
    #: None if it was the call to the model that failed.
    tool: str | None
    calls: int
    #: A subagent counts with its parent.
    sessions: int
    #: The line of the output that gives the reason.
    reason: str
    #: The call's command, path or address, or the name of the model.
    subject: str
    time: datetime
    handle: str
    #: The other calls' lines differ from `reason`, for example in a path.
    varies: bool


class ErrorReport(NamedTuple):
    """The failed and refused calls of many sessions, grouped by cause."""

    #: These two count everything, also what a limit leaves out.
    calls: int
    total_causes: int
    #: The most frequent first.
    causes: tuple[FailureCause, ...]


class ModelUse(NamedTuple):
    """How many replies in a session one model gave with one reasoning effort."""

    model: str
    variant: str | None
    replies: int


class Compared(NamedTuple):
    """How one session went, with its subagents, in figures to set beside other sessions'."""

    session: Session
    #: Of the session itself. The one with the most replies comes first.
    models: tuple[ModelUse, ...]
    #: How its last turn ended. None if it has no turn, or is running now.
    ended: Ending | None
    #: The last run of each check, failures first.
    checks: tuple[Check, ...]
    #: How many findings it has of each code, worst first, and the severity of the worst.
    findings: dict[str, int]
    severity: Severity | None
    turns: int
    files_changed: int
    tool_calls: int
    tool_errors: int
    #: The time that its turns took, without the pauses between them.
    seconds: float
    cost: float
    estimate: float | None


def worst_first_key(finding: Finding) -> tuple[int, int, int]:
    """Return a sort key that puts the worst finding first, and among equals the earliest."""
    return SEVERITIES.index(finding.severity), CODES.index(finding.code), finding.turn
