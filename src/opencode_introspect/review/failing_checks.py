"""Which checks are red, event by event."""

import re
from collections.abc import Iterable

from opencode_introspect.model import paths
from opencode_introspect.review import file_kinds
from opencode_introspect.review.turn_work import Event, FileTouch, Red, Run, Unseen, is_change
from opencode_introspect.shell.programs import Invocation, resolve

# Older ones have long been reported, and keeping them all would take quadratic time.
_MOST_RED = 40
_FAILING_LINE = re.compile(
    r"FAIL|[Ff]ail|ERROR|[Ee]rror|panicked|not ok|[✕×✗✘✖●]|├ù|^\s*\d+\) |^_{3,} |^rspec "
    r"|\d\) test |^\s*\[[\w -]+\] (?:›|ΓÇ║)"
)
# A test that passes may have "error" in its name. The last sign is a tick, garbled by Windows.
_PASSING_LINE = re.compile(r"PASS|\(pass\)|\bstd(?:err|out) \||^\s*ok |\.\.\. ok$|[✓✔√]|Γ£ô")
_END_TO_END = re.compile(r"e2e|playwright|cypress|integration")
_FILE_NAME = re.compile(r"(?<![\w.-])[\w.-]{1,80}\.[a-z]{1,6}\b")
_MOST_OUTPUT = 100_000


class FailingChecks:
    def __init__(self, red: Iterable[Red] = ()) -> None:
        self.red = list(red)
        self._stashed = False

    def see(self, event: Event) -> None:
        if self.red and self.red[-1].is_fresh and _may_mend(event):
            self.red = [red._replace(is_fresh=False) for red in self.red]
        if isinstance(event, Run):
            self._see_run(event)
        elif isinstance(event, Unseen):
            if event.is_subagent and "explore" not in _values(event):  # It may have mended them.
                self.red = []
        elif event.file.action == "delete":
            self.red = [red for red in self.red if not _is_only_about(red, event)]

    def _see_run(self, run: Run) -> None:
        call = run.call
        if call.command.words[:2] == ("git", "stash"):
            self._stashed = not {"pop", "apply", "list", "show", "drop"} & {*call.arguments}
        elif call.role == "tidy":
            self.red = [
                r for r in self.red if "format" not in (*r.run.verdict.kinds, r.run.call.role)
            ]
        elif run.verdict.outcome == "fail":
            # Behind a stash it is the code before the work.
            if not (self._stashed or _is_a_trial(run)):
                again = [red for red in self.red if same_check(red.run.call, call)]
                others = [red for red in self.red if not same_check(red.run.call, call)]
                times = 1 + sum(red.times for red in again)
                self.red = [*others[-_MOST_RED:], Red(run, times)]
        elif call.role == "program" or (call.is_check and run.verdict.ended):
            self.red = [left for red in self.red if (left := _after(red, run))]


def _is_a_trial(run: Run) -> bool:
    """A run in a scratch folder, or inside a dependency, says nothing of the project."""
    folder = run.place.relative(f"{run.call.folder}/")
    return file_kinds.is_scratch(folder) or "node_modules" in folder or "site-packages" in folder


def _may_mend(event: Event) -> bool:
    if isinstance(event, Run):
        return event.call.role != "look" and not event.call.is_check
    return isinstance(event, Unseen) or is_change(event)


def _values(event: Unseen) -> Iterable[object]:
    given = event.place.part.input
    return given.values() if isinstance(given, dict) else ()


def same_check(one: Invocation, other: Invocation) -> bool:
    return check_key(one) == check_key(other)


def check_key(call: Invocation) -> tuple[object, ...]:
    return call.role, call.script or call.program, call.folder.casefold(), call.targets


def failing_lines(run: Run) -> str:
    output = run.output
    if len(output) > _MOST_OUTPUT:
        output = f"{output[: _MOST_OUTPUT // 2]}\n{output[-_MOST_OUTPUT // 2 :]}"
    lines = (line[:400] for line in output.split("\n"))
    return "\n".join([s for s in lines if _FAILING_LINE.search(s) and not _PASSING_LINE.search(s)])


def _culprits(red: Red) -> frozenset[str]:
    if red.culprits is not None:
        return red.culprits
    wanted = ("test",) if red.run.call.role == "test" else ("test", "source")
    names = _FILE_NAME.findall(failing_lines(red.run))
    return frozenset(name for name in names if file_kinds.kind_of(name) in wanted)


def _is_only_about(red: Red, deleted: FileTouch) -> bool:
    name = paths.last_name(deleted.name)
    return [*map(paths.last_name, red.run.call.targets)] == [name] or (
        name in red.run.output and _culprits(red) == {name}
    )


def _after(red: Red, later: Run) -> Red | None:
    """What is left of a failure after a later run that did not fail."""
    old, new = red.run.call, later.call
    if old.role == "program":  # A script that is dropped for one that works was only a try.
        return None if later.verdict.outcome == "pass" or new.role == "program" else red
    if new.role == "program":  # A file that runs has no syntax error.
        ran = {*map(paths.last_name, new.targets)} & {*map(paths.last_name, old.targets)}
        starts = new.language == old.language and new.script == "run" and old.role != "test"
        return None if (ran and old.role != "test") or (starts and old.role != "lint") else red
    if later.verdict.outcome == "unknown" and red.is_fresh:  # Only another view of the failure.
        return red
    is_unexplained = old.role == "task" and not red.run.verdict.kinds - {"task"}
    if same_check(old, new) or red.run.verdict.vague or (is_unexplained and not red.is_fresh):
        return None
    if old.language and new.language and old.language != new.language:
        return red
    if old.role == new.role == "test" and _is_end_to_end(old) != _is_end_to_end(new):
        return red if _stays_apart(red, later) else None
    failed = red.run.verdict.kinds if old.role in ("task", "build", "lint") else frozenset()
    if not (old.role in later.verdict.kinds or (failed and failed <= later.verdict.kinds)):
        return red
    if not (_within(old.folder, new.folder) or _within(new.folder, old.folder)):
        return red
    return _after_scoped(red, new)


def _is_end_to_end(call: Invocation) -> bool:
    return bool(_END_TO_END.search(call.script or call.program))


def _stays_apart(red: Red, later: Run) -> bool:
    """Unit tests do not answer for a browser's, unless the output shows that both ran the same."""
    is_browser = (
        bool(re.search(r"playwright|Running \d+ tests? using", run.output))
        for run in (red.run, later)
    )
    return not (all(is_browser) or any(name in later.output for name in _culprits(red)))


def _after_scoped(red: Red, new: Invocation) -> Red | None:
    old = red.run.call
    if not new.targets or _includes(new, old):
        return None
    # A narrower run answers for the files that it names.
    if culprits := _culprits(red):
        lines = failing_lines(red.run).replace("\\", "/").split("\n")
        hit = "\n".join(line for line in lines if any(_stem(t) in line for t in new.targets))
        left = frozenset(name for name in culprits if name not in hit)
        names_files = any(file_kinds.kind_of(target) != "other" for target in new.targets)
        if left == culprits and not names_files and not old.targets:
            # A package's name need not be that of the folder in which it failed.
            from_above = not _within(new.folder, old.folder)
            return (
                None if from_above or any(_stem(t) in red.run.output for t in new.targets) else red
            )
        return red._replace(culprits=left) if left else None
    return red if old.targets and not any(_stem(t) in red.run.output for t in new.targets) else None


def _stem(target: str) -> str:
    return paths.last_name(target).partition(":")[0] or target


def _includes(new: Invocation, old: Invocation) -> bool:
    """Whether the targets of a later run take in all that an earlier run covered."""
    wider = [resolve(target.partition("*")[0], new.folder) for target in new.targets]

    def is_covered(target: str) -> bool:
        path = resolve(target.partition("::")[0], old.folder)
        by_name = any(_stem(other) in paths.last_name(path) for other in new.targets)
        return by_name or any(_within(path, other) for other in wider)

    # A filter on names narrows the files before it, so only those need covering.
    named = [target for target in old.targets if "." in target or "/" in target]
    return all(map(is_covered, named or old.targets or ["."]))


def _within(path: str, folder: str) -> bool:
    return f"{path.casefold()}/".startswith(folder.casefold().rstrip("/") + "/")
