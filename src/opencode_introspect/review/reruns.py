"""Decide what a later run says about a check that failed.

It may be the same check under another spelling, a narrower run, or another check altogether.
"""

import re
from collections.abc import Iterable

from opencode_introspect.model import paths
from opencode_introspect.review import blame, file_kinds
from opencode_introspect.review.commands.identity import in_its_package, linters_run
from opencode_introspect.review.results import Outcome
from opencode_introspect.review.turn_work import CommandRun, Failure
from opencode_introspect.shell import runners
from opencode_introspect.shell.programs import Invocation, name_words, resolve

#: The failure, or what is left of it, if it still stands. Otherwise the check's new outcome.
Result = Failure | Outcome
CheckKey = tuple[object, ...]

_END_TO_END = frozenset("e2e playwright cypress integration".split())
#: In a script's name, these words do not choose a suite of tests.
_GENERAL_WORDS = frozenset(
    """test tests spec run all ci unit once watch coverage cov verbose quiet vitest jest pytest sh
    bash ps1 bat cmd js mjs ts py""".split()
)
_ALL_SUITES = ("all", "ci", "full")
_BROWSER_TESTS = re.compile(r"playwright|Running \d+ tests? using")
#: A path that starts like this is relative to its package, and does not say which one that is.
_INSIDE_A_PACKAGE = re.compile(r"(?:\./)?(?:(?:src|lib|app|tests?|spec|__tests__)/|[^/]+$)")


def check_key(call: Invocation) -> CheckKey:
    """Return a key that is equal for two runs of the same check."""
    return call.role, call.script or call.program, call.folder.casefold(), call.targets


def after_run(failure: Failure, later: CommandRun, known_paths: Iterable[str]) -> Result:
    """Return how a failure stands after a later run that did not fail.

    `known_paths` are the files that the session has changed. They tell which package a file is in.
    """
    old, new = failure.run.call, later.call
    if old.role == "program":
        # The agent moved on to something that works, so the failed program was an experiment.
        return "unknown" if later.verdict.outcome == "pass" or new.role == "program" else failure
    if not later.verdict.started:
        return failure
    if later.verdict.outcome == "unknown" and later.verdict.ended and failure.no_fix_attempted:
        return failure  # The agent only took another look at the same failure.
    if new.role == "program":
        result = _after_program(failure, later)
    elif check_key(old) == check_key(new):
        result = "pass"
    else:
        result = _after_other_check(failure, later, known_paths)
        if isinstance(result, Failure) and _casts_doubt(result, later):
            return "unknown"
    return later.verdict.outcome if result == "pass" else result


def _casts_doubt(failure: Failure, later: CommandRun) -> bool:
    """Tell whether a check of the same kind passed, and no output shows that the two differ."""
    run = failure.run
    if later.verdict.outcome != "pass" or _are_of_two_languages(run.call, later.call):
        return False
    if run.kinds.isdisjoint(later.kinds) or _is_another_linter(run, later):
        return False
    failing = failure.blamed_files or blame.blamed_files(run)
    if not failing:
        # With no report of what failed, the command itself may have been wrong.
        is_of_other_files = _names_files(run.call) and _names_files(later.call)
        return not (is_of_other_files or run.verdict.kinds or blame.names_a_failure(run))
    if failure.no_fix_attempted or "test" not in run.kinds or later.call.test_names:
        return False
    return all(paths.last_name(path) in f"{later.call.text}\n{later.output}" for path in failing)


def replaces(later: CommandRun, earlier: CommandRun) -> bool:
    """Tell whether a later run checked all that an earlier one did."""
    old, new = _comparable_calls(earlier, later)
    if not later.verdict.started or old.role != new.role or _suite(old) != _suite(new):
        return False
    if _are_of_two_languages(old, new):
        return False
    if not earlier.verdict.started:
        return True  # The agent found the right folder or the right spelling.
    return (
        (old.role == "test" or old.program == new.program)
        and (old.role != "task" or old.script == new.script)
        and old.folder == new.folder
        and (not new.targets or new.targets == old.targets)
    )


def _are_of_two_languages(old: Invocation, new: Invocation) -> bool:
    return bool(old.language and new.language) and old.language != new.language


def _after_program(failure: Failure, later: CommandRun) -> Result:
    check, program = failure.run.call, later.call
    files = set(map(paths.last_name, program.targets))
    if check.script and check.script in (program.script, *files):
        return "pass"  # It is the same script, but this time it printed no summary.
    if check.role == "test":
        return failure
    # Code that runs also compiles.
    is_same_code = files & set(map(paths.last_name, check.targets)) or (
        check.role != "lint" and program.language == check.language and program.script == "run"
    )
    return "unknown" if is_same_code else failure


def _after_other_check(failure: Failure, later: CommandRun, known_paths: Iterable[str]) -> Result:
    old, new = _comparable_calls(failure.run, later)
    if _are_of_two_languages(old, new):
        return failure
    if not (is_within(old.folder, new.folder) or is_within(new.folder, old.folder)):
        return failure
    by_kind = _by_kind(failure, later)
    if isinstance(by_kind, Failure) or _is_another_linter(failure.run, later):
        return failure
    if old.role == new.role == "test" and _suite(old) != _suite(new):
        by_scope = _after_other_suite(failure, later)
    elif _covers_scope(new, old):
        by_scope = "pass"
    else:
        by_scope = _after_narrower_run(failure, later, known_paths)
    return by_kind if by_scope == "pass" else by_scope


def _is_another_linter(earlier: CommandRun, later: CommandRun) -> bool:
    """Tell whether two runs were of different linters. Each has its own rules."""
    if not earlier.call.role == later.call.role == "lint":
        return False
    old, new = (linters_run(run.call, run.output) for run in (earlier, later))
    included = {name for linter in new for name in runners.LINTERS_INCLUDED.get(linter, ())}
    return bool(old and new) and old.isdisjoint(new | included)


def _comparable_calls(earlier: CommandRun, later: CommandRun) -> tuple[Invocation, Invocation]:
    old, new = earlier.call, later.call
    if old.folder == new.folder and set(old.targets) & set(new.targets):
        return old, new  # A pipe may have cut off the banner of one of them.
    return in_its_package(old, earlier.output), in_its_package(new, later.output)


def _by_kind(failure: Failure, later: CommandRun) -> Result:
    """Compare the kinds of check that failed with those that a later run includes."""
    role, failed_kinds = failure.run.call.role, failure.run.verdict.kinds
    passed, possible = later.verdict.kinds, later.verdict.possible_kinds
    if failure.run.call.language in runners.COMPILED and later.call.role in ("test", "lint"):
        possible |= {"build", "types"}  # A script of any name must compile the code first.
        if failure.run.call.program == "go":
            possible |= {"lint"}  # `go test` runs a part of `go vet`.
    if (
        failure.no_fix_attempted
        and role != later.call.role
        and "task" not in (role, later.call.role)
    ):
        return failure  # The code is the same, so the later run must have checked something else.
    if role == "task" and not failed_kinds:
        return failure if failure.no_fix_attempted else "unknown"
    # A script may run several checks, and tests may not compile. The output shows what failed.
    is_script = role in ("task", "test") or bool(failure.run.call.script)
    needed = failed_kinds if is_script and failed_kinds else {role}
    if role == later.call.role != "task" or needed <= passed:
        # A script stops at its first failure, so its later steps have not run.
        return "pass" if role in passed or role == "task" else "unknown"
    return "unknown" if needed <= passed | possible else failure


def _suite(call: Invocation) -> set[str]:
    """Return the words of a test command's name that tell which tests it runs."""
    if call.role != "test":
        return set()
    words = name_words(call.script) | (name_words(call.program) & _END_TO_END)
    return {"e2e"} if words & _END_TO_END else words - _GENERAL_WORDS


def _after_other_suite(failure: Failure, later: CommandRun) -> Result:
    """Judge a run of tests that go by another name. Only the output can show that they overlap."""
    old, new = _suite(failure.run.call), _suite(later.call)
    if _BROWSER_TESTS.search(failure.run.output) and _BROWSER_TESTS.search(later.output):
        return "pass"
    blamed = blame.blamed_files(failure.run)
    if blamed and all(paths.last_name(path) in later.output for path in blamed):
        return "pass"
    packages = blame.failed_packages(failure.run)
    if packages and packages <= blame.passed_packages(later) and not later.call.test_names:
        return "pass"
    if failure.no_fix_attempted:
        return failure
    if "e2e" in old | new:
        # A wider run, or the runner called directly, may include the suite that failed.
        words = name_words(failure.run.call.script) & _END_TO_END
        is_named = any(word in later.call.text or word in later.output for word in words)
        is_wider = words and not name_words(later.call.script).isdisjoint(_ALL_SUITES)
        return "unknown" if is_named or is_wider else failure
    if not new or (old and all(word in later.output.lower() for word in old)):
        return "unknown"
    return "unknown" if not old and _mentions(blame.failing_lines(failure.run), new) else failure


def _covers_scope(new: Invocation, old: Invocation) -> bool:
    """Tell whether a later run's folder and targets include all that an earlier run covered."""
    if not set(new.test_names) <= set(old.test_names):
        return False
    places = [target for target in new.targets if target not in new.test_names]
    wider = [resolve(re.split(r"\*|::", target)[0], new.folder) for target in places]

    def is_covered(target: str) -> bool:
        path = resolve(target.partition("::")[0], old.folder)
        name = paths.last_name(path)
        if path != new.folder and any(
            _target_name(other) == name or ("." in name and _target_name(other) in name)
            for other in places
        ):
            return True
        if old.role == "build" and any(_target_name(p).startswith(f"{name}.") for p in places):
            return True  # Testing `Cart.Tests` builds `Cart`.
        return any(is_within(path, other) for other in wider or [new.folder])

    # A filter on test names only narrows the files, so it is enough to cover the files.
    named = [target for target in old.targets if "." in target or "/" in target]
    return all(map(is_covered, named or old.targets or ["."]))


def _after_narrower_run(failure: Failure, later: CommandRun, known_paths: Iterable[str]) -> Result:
    """Clear the failing files that a narrower run includes, and return what remains."""
    old, new = _comparable_calls(failure.run, later)
    names = (
        new.test_names or tuple(map(_target_name, new.targets)) or (paths.last_name(new.folder),)
    )
    if _mentions(failure.new_test_names, names):
        return _by_count(failure, later)
    blamed = blame.blamed_files(failure.run)
    failing = failure.blamed_files or frozenset(blamed)
    is_test = "test" in (failure.run.verdict.kinds or failure.run.kinds)
    report = blame.failing_lines(failure.run)
    if not failing:
        if _mentions(report, names) and not (old.script and old.targets):
            return _by_count(failure, later) if is_test else failure
        # The output was cut or has no names, so the narrower run may be of what failed.
        may_be_the_same = (is_test and "FAIL" not in report) or not new.targets
        return "unknown" if may_be_the_same and not old.targets else failure

    def is_included(path: str) -> bool:
        full = next((known for known in known_paths if known.endswith(f"/{path}")), "")
        full = full or resolve(path, old.folder)
        if not new.targets and is_within(full, new.folder):
            return True
        if not new.test_names and any(is_within(full, resolve(t, new.folder)) for t in new.targets):
            return True
        return _mentions(f"{full.removeprefix(old.folder)} {blamed[path]}", names)

    remaining = frozenset(path for path in failing if not is_included(path))
    if not remaining:
        if not is_test and blame.hides_some_errors(failure.run) and _names_files(new):
            return failure
        return _by_count(failure, later) if new.test_names else "pass"
    if new.test_names and remaining == failing and _mentions(report, names):
        return _by_count(failure, later)
    is_of_a_package = not (_names_files(new) or new.test_names or old.targets)
    if is_of_a_package and remaining == failing and all(map(_INSIDE_A_PACKAGE.match, failing)):
        is_of_a_folder = any("/" in target and target[0] != "@" for target in new.targets)
        return failure if is_of_a_folder or failure.no_fix_attempted else "unknown"
    return failure._replace(blamed_files=remaining)


def _by_count(failure: Failure, later: CommandRun) -> Outcome:
    """Judge a rerun of some failing tests by whether it ran as many as had failed."""
    return "pass" if blame.passed_count(later) >= blame.failed_count(failure.run) else "unknown"


def _names_files(call: Invocation) -> bool:
    return any(file_kinds.kind_of(_target_name(target)) != "other" for target in call.targets)


def _mentions(text: str, names: Iterable[str]) -> bool:
    """Tell whether a text has one of some targets. A filter such as `a|b` or `a or b` has two."""
    pieces = (piece for name in names for piece in re.split(r"\|| or |~|=|#|,", name))
    return any(len(word := piece.strip("^$()* ")) > 1 and word in text for piece in pieces)


def _target_name(target: str) -> str:
    """Return `test_cart.py` for a target such as `tests/test_cart.py::test_empty`."""
    return paths.last_name(target.partition("::")[0]).partition(":")[0] or target


def is_within(path: str, folder: str) -> bool:
    return f"{path.casefold()}/".startswith(folder.casefold().rstrip("/") + "/")
