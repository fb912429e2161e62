"""Track which checks are failing as the events of a session go by."""

import re
from collections.abc import Iterable

from opencode_introspect.model import paths
from opencode_introspect.review import file_kinds
from opencode_introspect.review.turn_work import (
    CommandRun,
    Event,
    Failure,
    FileAccess,
    HiddenWork,
    is_change,
)
from opencode_introspect.shell.programs import Invocation, resolve

# Older failures were reported long ago, and keeping them all would take quadratic time.
_MAX_FAILURES = 40
_FAILING_LINE = re.compile(
    r"FAIL|[Ff]ail|ERROR|[Ee]rror|panicked|not ok|[✕×✗✘✖●]|├ù|^\s*\d+\) |^_{3,} |^rspec "
    r"|\d\) test |^\s*\[[\w -]+\] (?:›|ΓÇ║)"
)
# A test that passes may have "error" in its name. The last sign is a tick, garbled by Windows.
_PASSING_LINE = re.compile(r"PASS|\(pass\)|\bstd(?:err|out) \||^\s*ok |\.\.\. ok$|[✓✔√]|Γ£ô")
_END_TO_END = re.compile(r"e2e|playwright|cypress|integration")
_FILE_NAME = re.compile(r"(?<![\w.-])[\w.-]{1,80}\.[a-z]{1,6}\b")
_MAX_OUTPUT_LENGTH = 100_000


class FailingChecks:
    """The checks and programs that are failing. Pass it each event in order."""

    def __init__(self, failures: Iterable[Failure] = ()) -> None:
        self.failures = list(failures)
        self._is_stashed = False

    def update(self, event: Event) -> None:
        """Add the failure that an event shows, or drop those that it resolves."""
        if self.failures and self.failures[-1].no_fix_attempted and _may_fix(event):
            self.failures = [failure._replace(no_fix_attempted=False) for failure in self.failures]
        if isinstance(event, CommandRun):
            self._update_from_run(event)
        elif isinstance(event, HiddenWork):
            # A missing subagent may have fixed everything, unless it only explores.
            if event.is_subagent and "explore" not in _argument_values(event):
                self.failures = []
        elif event.file.action == "delete":
            self.failures = [
                failure for failure in self.failures if not _is_only_about(failure, event)
            ]

    def _update_from_run(self, run: CommandRun) -> None:
        call = run.call
        if call.command.words[:2] == ("git", "stash"):
            self._is_stashed = {"pop", "apply", "list", "show", "drop"}.isdisjoint(call.arguments)
        elif call.role == "reformat":
            self.failures = [
                failure for failure in self.failures if "format" not in failure.run.kinds
            ]
        elif run.verdict.outcome == "fail":
            # After `git stash`, a check tests the code as it was before the agent's work.
            if not self._is_stashed and not _is_outside_project(run):
                self._add(run)
        elif call.role == "program" or (call.is_check and run.verdict.ended):
            remaining = [_remaining_failure(failure, run) for failure in self.failures]
            self.failures = [failure for failure in remaining if failure]

    def _add(self, run: CommandRun) -> None:
        """Add a failed run in place of any earlier failure of the same check."""
        times = 1
        others = []
        for failure in self.failures:
            if check_key(failure.run.call) == check_key(run.call):
                times += failure.times
            else:
                others.append(failure)
        self.failures = [*others[-_MAX_FAILURES:], Failure(run, times)]


def _is_outside_project(run: CommandRun) -> bool:
    """Tell whether a run was in a scratch folder or inside a dependency."""
    folder = run.location.relative(f"{run.call.folder}/")
    return file_kinds.is_scratch(folder) or "node_modules" in folder or "site-packages" in folder


def _may_fix(event: Event) -> bool:
    """Tell whether an event could change the result of a check."""
    if isinstance(event, CommandRun):
        return event.call.role != "inspect" and not event.call.is_check
    return isinstance(event, HiddenWork) or is_change(event)


def _argument_values(event: HiddenWork) -> Iterable[object]:
    arguments = event.location.part.input
    return arguments.values() if isinstance(arguments, dict) else ()


def check_key(call: Invocation) -> tuple[object, ...]:
    """Return a key that is equal for two runs of the same check."""
    return call.role, call.script or call.program, call.folder.casefold(), call.targets


def failing_lines(run: CommandRun) -> str:
    """Return the lines of a run's output that report a failure."""
    output = run.output
    if len(output) > _MAX_OUTPUT_LENGTH:
        output = f"{output[: _MAX_OUTPUT_LENGTH // 2]}\n{output[-_MAX_OUTPUT_LENGTH // 2 :]}"
    lines = (line[:400] for line in output.split("\n"))
    return "\n".join(
        line for line in lines if _FAILING_LINE.search(line) and not _PASSING_LINE.search(line)
    )


def _blamed_files(failure: Failure) -> frozenset[str]:
    """Return the names of the files that a failure's output blames, and that still fail."""
    if failure.blamed_files is not None:
        return failure.blamed_files
    wanted = ("test",) if failure.run.call.role == "test" else ("test", "source")
    names = _FILE_NAME.findall(failing_lines(failure.run))
    return frozenset(name for name in names if file_kinds.kind_of(name) in wanted)


def _is_only_about(failure: Failure, deleted: FileAccess) -> bool:
    """Tell whether a deleted file was the only target, or the only cause, of a failure."""
    name = paths.last_name(deleted.name)
    if _target_files(failure.run.call) == [name]:
        return True
    return name in failure.run.output and _blamed_files(failure) == {name}


def _target_files(call: Invocation) -> list[str]:
    return [paths.last_name(target) for target in call.targets]


def _remaining_failure(failure: Failure, later: CommandRun) -> Failure | None:
    """Return what remains of a failure after a later run that did not fail, or None if nothing."""
    old, new = failure.run.call, later.call
    if old.role == "program":
        # The agent moved on to something that works, so the failed program was an experiment.
        return None if later.verdict.outcome == "pass" or new.role == "program" else failure
    if new.role == "program":
        return None if _program_shows_fix(old, new) else failure
    if later.verdict.outcome == "unknown" and failure.no_fix_attempted:
        return failure  # The agent only took another look at the same failure.

    is_unexplained_task = old.role == "task" and failure.run.verdict.kinds <= {"task"}
    if (
        check_key(old) == check_key(new)
        or failure.run.verdict.is_ambiguous
        or (is_unexplained_task and not failure.no_fix_attempted)
    ):
        return None
    if old.language and new.language and old.language != new.language:
        return failure
    if old.role == new.role == "test" and _is_end_to_end(old) != _is_end_to_end(new):
        return failure if _ran_different_tests(failure, later) else None
    if not _covers_kind(later, failure.run):
        return failure
    if not (_is_within(old.folder, new.folder) or _is_within(new.folder, old.folder)):
        return failure
    if not new.targets or _covers_targets(new, old):
        return None
    return _remaining_after_narrow_run(failure, new)


def _program_shows_fix(check: Invocation, program: Invocation) -> bool:
    """Tell whether running a program clears a failed check. Code that runs also compiles."""
    if check.role == "test":
        return False
    if set(_target_files(program)) & set(_target_files(check)):
        return True
    return check.role != "lint" and program.language == check.language and program.script == "run"


def _covers_kind(later: CommandRun, failed: CommandRun) -> bool:
    """Tell whether a later run includes the kind of check that failed."""
    if failed.call.role in later.verdict.kinds:
        return True
    # These may run several checks, and their output shows which ones failed.
    if failed.call.role in ("task", "build", "lint") and failed.verdict.kinds:
        return failed.verdict.kinds <= later.verdict.kinds
    return False


def _is_end_to_end(call: Invocation) -> bool:
    return bool(_END_TO_END.search(call.script or call.program))


def _ran_different_tests(failure: Failure, later: CommandRun) -> bool:
    """Tell whether a unit run and an end-to-end run really differ. Only the output can show it."""
    browser = r"playwright|Running \d+ tests? using"
    if re.search(browser, failure.run.output) and re.search(browser, later.output):
        return False
    return not any(name in later.output for name in _blamed_files(failure))


def _remaining_after_narrow_run(failure: Failure, new: Invocation) -> Failure | None:
    """Clear the failing files that a narrower run names, and return what remains."""
    old = failure.run.call
    targets = [_target_name(target) for target in new.targets]
    target_was_printed = any(target in failure.run.output for target in targets)
    blamed = _blamed_files(failure)
    if not blamed:
        return failure if old.targets and not target_was_printed else None

    lines = failing_lines(failure.run).replace("\\", "/").split("\n")
    cleared = "\n".join(line for line in lines if any(target in line for target in targets))
    remaining = frozenset(name for name in blamed if name not in cleared)
    names_files = any(file_kinds.kind_of(target) != "other" for target in new.targets)
    if remaining == blamed and not names_files and not old.targets:
        # The target is a package. Its name may differ from that of the folder where it failed.
        ran_from_parent_folder = not _is_within(new.folder, old.folder)
        return None if ran_from_parent_folder or target_was_printed else failure
    return failure._replace(blamed_files=remaining) if remaining else None


def _target_name(target: str) -> str:
    """Return `test_cart.py` for a target such as `tests/test_cart.py::test_empty`."""
    return paths.last_name(target).partition(":")[0] or target


def _covers_targets(new: Invocation, old: Invocation) -> bool:
    """Tell whether the targets of a later run include all that an earlier run covered."""
    wider = [resolve(target.partition("*")[0], new.folder) for target in new.targets]

    def is_covered(target: str) -> bool:
        path = resolve(target.partition("::")[0], old.folder)
        by_name = any(_target_name(other) in paths.last_name(path) for other in new.targets)
        return by_name or any(_is_within(path, other) for other in wider)

    # A filter on test names only narrows the files, so it is enough to cover the files.
    named = [target for target in old.targets if "." in target or "/" in target]
    return all(map(is_covered, named or old.targets or ["."]))


def _is_within(path: str, folder: str) -> bool:
    return f"{path.casefold()}/".startswith(folder.casefold().rstrip("/") + "/")
