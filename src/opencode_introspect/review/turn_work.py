"""The work of a turn as the rules see it: one list of events, its subagents' among them."""

from collections.abc import Sequence
from typing import NamedTuple

from opencode_introspect.model import paths
from opencode_introspect.model.moves import moved
from opencode_introspect.model.names import handle
from opencode_introspect.model.session import FileAction, Message, Move, Part, Session, Todo
from opencode_introspect.review.commands.outcomes import Verdict
from opencode_introspect.review.results import Ending, Finding, Severity
from opencode_introspect.shell.programs import Invocation

_LONGEST_QUOTE = 240


class PartPlace(NamedTuple):
    session: Session
    message: Message
    part: Part
    moves: tuple[Move, ...] = ()

    def current(self, path: str) -> str:
        """Where a path that the call used is now, as its folder may have moved since."""
        return moved(path, self.moves) or path

    def relative(self, path: str) -> str:
        """A path that the call used, from the session's directory."""
        return paths.relative(self.current(path), self.session.directory)

    @property
    def handle(self) -> str:
        return handle(self.session.short_id, self.part.id)


class FileTouch(NamedTuple):
    """A file was read or changed."""

    place: PartPlace
    file: FileAction
    #: Its path from the reviewed session's directory.
    name: str
    #: A command changed it, so there is no diff but that of a here-document.
    by_command: bool = False


class Run(NamedTuple):
    """One command of a line."""

    place: PartPlace
    call: Invocation
    verdict: Verdict
    #: Of the whole line, without colour.
    output: str


class Unseen(NamedTuple):
    """Something may have run of which the session shows little: a plugin's tool, or a subagent."""

    place: PartPlace
    is_subagent: bool


Event = FileTouch | Run | Unseen


class Red(NamedTuple):
    """A run that failed, and that no later one has answered."""

    run: Run
    #: How often in a row it failed.
    times: int = 1
    #: Nothing has changed since.
    is_fresh: bool = True
    #: The files that its output blames, less those that have passed since.
    culprits: frozenset[str] | None = None


class Attempt(NamedTuple):
    place: PartPlace
    failed: bool
    #: How many calls had changed a file or the surroundings before it.
    changes: int
    runs: list[Run]

    @property
    def setup(self) -> tuple[int, str | None]:
        """It is equal for attempts that are spelled alike, with nothing changed in between."""
        return self.changes, self.place.part.command


class TurnWork(NamedTuple):
    number: int
    prompt: str
    #: What the user said or agreed to in this turn and the one before.
    wishes: str
    #: The final reply, and where it is.
    reply: str
    reply_place: PartPlace | None
    ended: Ending
    todos: tuple[Todo, ...]
    #: Every tool call, and what those did.
    tool_calls: tuple[PartPlace, ...]
    events: tuple[Event, ...]
    #: The attempts at each call that was made more than once.
    repeats: list[list[Attempt]]
    #: The session is a subagent's, so its parent may check the work.
    is_delegated: bool
    #: The events of the unfinished turns just before it.
    handed: tuple[Event, ...] = ()
    #: The events of the whole session, and where this turn's start among them.
    everything: Sequence[Event] = ()
    start: int = 0
    #: What was red when it began, and what is red at its end.
    red_before: tuple[Red, ...] = ()
    red: tuple[Red, ...] = ()

    @property
    def own_red(self) -> list[Red]:
        """What it left red, less what a finished turn before it has to answer for."""
        own = {id(event) for event in (*self.handed, *self.events)}
        return [red for red in self.red if id(red.run) in own]

    def history(self, until: Event) -> Sequence[Event]:
        """Every event of the session before one of this turn."""
        end = next(n for n, event in enumerate(self.events) if event is until)
        return self.everything[: self.start + end]

    def after(self, start: Event) -> tuple[Event, ...]:
        events = (*self.handed, *self.events)
        return events[next((n + 1 for n, event in enumerate(events) if event is start), 0) :]

    def finding(
        self, code: str, severity: Severity, message: str, place: PartPlace, evidence: str
    ) -> Finding:
        return Finding(
            *(code, severity, message, place.message.id, shortened(evidence, _LONGEST_QUOTE)),
            *(self.number, place.session.id, place.part.id, place.handle),
        )


def is_change(event: Event) -> bool:
    return isinstance(event, FileTouch) and event.file.action != "read"


def shortened(text: str, length: int) -> str:
    line = " ".join(text[: 4 * length].split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def quoted(command: str) -> str:
    return f"`{shortened(command, 60)}`"
