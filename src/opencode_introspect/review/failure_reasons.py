"""Find the line that says why a call failed, and a key that calls with the same cause share."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from opencode_introspect.model.escapes import strip_escapes
from opencode_introspect.model.session import Message, Part, Session
from opencode_introspect.review.commands.runner_output import find_markers
from opencode_introspect.review.events import events_of
from opencode_introspect.review.results import FailureKind
from opencode_introspect.review.turn_work import CommandRun, command_runs, shortened

_LENGTH = 200
# Only the start and the end of a long output are searched.
_SEARCHED_CHARACTERS = 20_000
_ERROR_LINE = re.compile(
    r"(?:Error|Exception)(?: \[\w+\])?: |^(?i:error|fatal|panic)\b|\berror:? |\bERR_[A-Z]"
    r"|^(?:\S*/)?(?:ba|z|fi)?sh:|^\(eval\):|: line \d+: |^curl: \("
    r"|(?i:no such file|permission denied|not permitted|not found|timed out|connection refused)"
)
# What differs between two failures with the same cause: paths, addresses, ids and numbers. A number
# of three digits stays, since it is often an HTTP status, and so does an error code such as TS2304.
_VARYING = re.compile(
    r"""[^\s'"`(]*[/\\][^\s'"`)]*|\b[\w-]+\.[a-z]{1,4}\b|\b(?=\w*\d)\w{8,}\b"""
    r"|(?<![A-Z\d])(?![45]\d\d\b)\d[\d.]*"
)
_HIDES_EXIT_CODE = re.compile(r"[|;\n]")
_NOT_THE_PROGRAM = re.compile(r"cd\s+\S+\s*(?:&&|;)\s*|\w+=\S*\s+")


class Reason(NamedTuple):
    kind: FailureKind
    key: str
    #: These two quote the session unchanged, so that masking can still find a secret in them.
    reason: str
    subject: str


def of_model_call(message: Message) -> Reason:
    line = shortened(message.error or "", _LENGTH)
    return Reason(kind="model", key=_pattern(line), reason=line, subject=message.model or "")


def of_tool_call(part: Part) -> Reason:
    text = _searched(part.error or part.output or "")
    lines = _lines(text)
    tool = (part.tool or "").lower()
    kind: FailureKind
    if part.refused:
        kind, line = "refused", lines[0] if lines else "Refused"
        key = f"{tool} {_program(part.command or '')}"
    elif part.exit_code or part.exit_code_missing:
        kind = "command"
        ending = f"Exit code {part.exit_code}" if part.exit_code else "It failed"
        line, key = _of_command(part.command or "", text, ending)
    else:
        kind, line = "tool", lines[0] if lines else "No reason was recorded"
        key = f"{tool} {_pattern(line)}"
    subject = shortened(part.subject or "", _LENGTH)
    return Reason(kind=kind, key=key, reason=shortened(line, _LENGTH), subject=subject)


def hidden_failures(session: Session, message: Message) -> Iterator[CommandRun]:
    """Yield the first failed command of each line that ended well, as `pytest | tail` does."""
    for part in message.parts:
        if part.command and not part.failed and _HIDES_EXIT_CODE.search(part.command):
            alone = message._replace(parts=(part,))
            events = events_of(session, alone, session.directory, known_subagents=(), moves=())
            for run in command_runs(events):
                if run.verdict.outcome == "fail":
                    yield run
                    break


def of_hidden_failure(run: CommandRun) -> Reason:
    command = run.location.part.command or ""
    line, key = _of_command(command, _searched(run.output), "Failed")
    subject = shortened(command, _LENGTH)
    return Reason(kind="command", key=key, reason=shortened(line, _LENGTH), subject=subject)


def _searched(text: str) -> str:
    if len(text) > 2 * _SEARCHED_CHARACTERS:
        text = f"{text[:_SEARCHED_CHARACTERS]}…\n…{text[-_SEARCHED_CHARACTERS:]}"
    return strip_escapes(text)


def _lines(text: str) -> list[str]:
    return [line for line in map(str.strip, text.splitlines()) if line]


def _of_command(command: str, output: str, status: str) -> tuple[str, str]:
    """Return the most telling line of a command's output, and the key."""
    program, lines = _program(command), _lines(output)
    markers = find_markers(output)
    if absent := next((marker for marker in markers if marker.meaning == "absent"), None):
        return absent.line, _pattern(absent.line)
    # A failing check has new details in each run, so its runs are one cause.
    if check := next((m for m in markers if m.meaning == "fail" and m.kind), None):
        return check.line, f"{program} {check.kind}"
    # Node.js quotes the statement that threw before it prints the error.
    messages = (line for line in lines if not line.startswith("throw "))
    if errors := [line for line in messages if _ERROR_LINE.search(line[:_LENGTH])]:
        line = errors[-1 if "Traceback (most recent call last)" in output else 0]
        return line, _pattern(line)
    hints = [marker.line for marker in markers if marker.meaning != "pass"]
    detail = hints[:1] or [line for line in lines[-1:] if line != status]
    return ": ".join([status, *detail]), f"{program} {status}"


def _pattern(line: str) -> str:
    return _VARYING.sub("_", shortened(line, _LENGTH)).removeprefix("Error: ")


def _program(command: str) -> str:
    """Return a command line's first program, and its subcommand if it has one."""
    command = command[:_LENGTH].strip()
    while prefix := _NOT_THE_PROGRAM.match(command):
        command = command[prefix.end() :]
    words = command.split()[:2]
    return " ".join(words if words[1:] and words[1].isalpha() else words[:1])
