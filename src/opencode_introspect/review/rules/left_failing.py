"""Find a finished turn that left a check, or the program that it changed, failing."""

from collections.abc import Iterator

from opencode_introspect.model import paths
from opencode_introspect.review import file_kinds, prose
from opencode_introspect.review.commands.runner_output import marks
from opencode_introspect.review.results import Finding
from opencode_introspect.review.turn_work import FileTouch, Red, Run, TurnWork, is_change, quoted

_STARTS_THE_PROJECT = ("run", "dev", "start", "serve")
_PORT_TAKEN = ("EADDRINUSE", "ddress already in use")


def check(work: TurnWork) -> Iterator[Finding]:
    if not (red := still_red(work)):
        return
    run = red[-1].run
    admitted = prose.admits_failure(work.reply)
    others = f", and so did {len(red) - 1} more" * (len(red) > 1)
    message = f"{quoted(run.call.text)} failed on its last run{others}."
    message += " The reply says so." * admitted
    evidence = run.verdict.summary or f"exit code {run.place.part.exit_code}"
    yield work.finding(
        "left-failing", "info" if admitted else "warning", message, run.place, evidence
    )


def still_red(work: TurnWork) -> list[Red]:
    """What a finished turn has to answer for. Checks come after programs, and tests last."""
    if work.ended != "finished" or not work.red:
        return []
    red = [r for r in work.own_red if r.run.call.is_check or _is_changed_program(work, r.run)]
    if red:
        red = _unexpected(work, red)
    return sorted(red, key=lambda r: (r.run.call.is_check, r.run.call.role == "test"))


def _changes(work: TurnWork) -> list[FileTouch]:
    return [e for e in (*work.handed, *work.events) if isinstance(e, FileTouch) and is_change(e)]


def _unexpected(work: TurnWork, red: list[Red]) -> list[Red]:
    """Test-first work ends red on purpose. Before there is any code, even the compiler objects."""
    if any(file_kinds.kind_of(touch.name) == "source" for touch in _changes(work)):
        meant = prose.expects_red("", work.reply)
        return [r for r in red if not (meant and r.run.call.role in ("test", "task"))]
    return [] if prose.expects_red(work.prompt, work.reply) else red


def _is_changed_program(work: TurnWork, run: Run) -> bool:
    changed = {
        paths.last_name(touch.name)
        for touch in _changes(work)
        if file_kinds.kind_of(touch.name) == "source" and not file_kinds.is_scratch(touch.name)
    }
    is_named = not changed.isdisjoint(map(paths.last_name, run.call.targets))
    if not (is_named or (changed and run.call.script in _STARTS_THE_PROJECT)):
        return False
    if not run.verdict.ended or any(sign in run.output for sign in _PORT_TAKEN):
        return False
    # With arguments, a clean refusal may be just what the agent was trying out.
    crashed = any(m.sense == "hint" or (m.sense == "fail" and m.kind) for m in marks(run.output))
    return crashed or (is_named and len(run.call.command.words) <= 2)
