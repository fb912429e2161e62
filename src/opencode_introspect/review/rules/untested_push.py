"""Find code that was pushed with no test run since its last edit, in a project that has tests."""

import re
from collections.abc import Iterator, Sequence

from opencode_introspect.review import file_kinds, wishes
from opencode_introspect.review.code_changes import changes_code
from opencode_introspect.review.results import Finding
from opencode_introspect.review.turn_work import (
    CommandRun,
    Event,
    FileAccess,
    HiddenWork,
    TurnWork,
    command_runs,
)
from opencode_introspect.shell.changes import git_action

_PUSHES_NO_CODE = frozenset(("--dry-run", "-n", "--delete", "-d", "--tags"))
_NOTHING_PUSHED = re.compile(r"rejected\]|^fatal: |Everything up-to-date", re.MULTILINE)
_BRANCH_UPDATED = re.compile(r"(?m)^To \S+\n +(?:\w+\.\.\w+|\* \[new branch\]) ")
_TEST_FILE = re.compile(r"(?<![\w./-])[\w./-]{0,200}(?:[Tt]est|spec)[\w-]{0,80}\.\w{1,4}\b")
#: A hook manager prints the name of each step with its result, as in `Unit tests....Passed`.
_HOOK_RAN_TESTS = re.compile(r"(?im)tests?\b.{0,100}\.{4}Passed$|^\W*[✓✔✅].{0,60}tests?\b")
#: A script, a command or a module of tests, as a manifest, a guide or a source file shows it.
_SIGN_OF_TESTS = re.compile(
    r""""test(?::\w+)?": "(?!echo)|#\[cfg\(test\)\]|\[tool\.pytest"""
    r"|\b(?:npm|pnpm|yarn|bun|cargo|go|make|mix|dotnet|mise) (?:run )?test\b"
)
_SPEAKS_OF_TESTS = re.compile(r"(?i)\bthe (?:e2e|unit|integration) tests?\b|\bthe test suite\b")
_MAX_LISTING_LENGTH = 10_000


def check(work: TurnWork) -> Iterator[Finding]:
    for push in filter(_is_push, command_runs(work.events)):
        history = [*work.events_before(push), push]
        edits = _untested_edits(history)
        if not edits or work.is_subagent_session or not _has_tests(work, history, edits):
            continue
        later = work.events_after(push)
        if any(_runs_tests(run) or run.call.shows_ci for run in command_runs(later)):
            continue
        if wishes.wants_no_tests([work.prompt]):
            continue
        others = f" and {len(edits) - 1} more" if len(edits) > 1 else ""
        message = f"{edits[0]}{others} changed and was pushed, with no test run in between."
        yield work.finding("untested-push", "warning", message, push.location, push.call.text)
        return


def _is_push(run: CommandRun) -> bool:
    if git_action(run.call) != "push" or not _PUSHES_NO_CODE.isdisjoint(run.call.arguments):
        return False
    has_succeeded = run.location.part.exit_code == 0 and not _NOTHING_PUSHED.search(run.output)
    # A later command of the line may have failed.
    return has_succeeded or bool(_BRANCH_UPDATED.search(run.output))


def _untested_edits(history: Sequence[Event]) -> list[str]:
    """Return the code files that were changed and committed since the last test run or push."""
    names: dict[str, None] = {}
    is_committed = False
    for event in reversed(history):
        if isinstance(event, CommandRun):
            if _runs_tests(event) or (_is_push(event) and event is not history[-1]):
                break
            is_committed = is_committed or git_action(event.call) == "commit"
        elif isinstance(event, HiddenWork):
            if not event.location.part.read_only:
                break
        # A path that is still absolute is outside the project.
        elif is_committed and event.name != event.file.path and changes_code(event):
            names[event.name] = None
    return list(names)


def _runs_tests(run: CommandRun) -> bool:
    if git_action(run.call) in ("commit", "push"):
        return "test" in run.kinds or bool(_HOOK_RAN_TESTS.search(run.output))
    if run.call.shows_ci:
        return False
    kinds = run.kinds | run.verdict.possible_kinds
    return "test" in kinds or (run.call.role == "task" and run.verdict.outcome == "fail")


def _has_tests(work: TurnWork, history: Sequence[Event], edits: list[str]) -> bool:
    """Tell whether the session shows that the project has tests for the edited files' language."""
    languages = set(map(_language, edits))
    for event in history:
        if isinstance(event, CommandRun) and "test" in event.kinds and event.verdict.started:
            return True
    names = [event.name for event in history if isinstance(event, FileAccess)]
    if any(map(_SPEAKS_OF_TESTS.search, work.session_prompts)):
        return True
    for call in work.session_calls:
        output = call.part.output or ""
        if "test" in output and _SIGN_OF_TESTS.search(output):
            return True
        if not call.part.files:  # A search, a listing or `git status` may name a test file.
            names += _TEST_FILE.findall(output[:_MAX_LISTING_LENGTH])
    return any(
        _language(name) in languages
        and file_kinds.kind_of(name) == "test"
        and not file_kinds.is_generated(name)
        for name in names
    )


def _language(name: str) -> str:
    return name.rpartition(".")[2].removesuffix("x")
