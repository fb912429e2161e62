"""Decide whether each command of a command line passed, from the exit code and the output.

A line has one exit code and one output, however many commands it has. So the exit code counts for a
command only where nothing can hide it. A marker counts only for the commands that could print it.
Commands are identified by their index in `calls`.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from opencode_introspect.review.commands import exit_codes
from opencode_introspect.review.commands.exit_codes import ECHO_PROGRAMS
from opencode_introspect.review.commands.runner_output import Marker, find_markers
from opencode_introspect.review.results import Outcome
from opencode_introspect.shell import runners
from opencode_introspect.shell.programs import CHECK_KINDS, Invocation

_CANNOT_FAIL = (*ECHO_PROGRAMS, "cd", "set-location", "export", "source", ".", "sleep", "true", "")
_NOISE_PREFIXES = ("> ", "$ ", "npm notice", "npm warn", "(no output)", "Done in ")
_KILLED_CODES = (124, 130, 137, 141, 143)
_KILLED_MESSAGE = re.compile(
    r"(?:code:?|status) (?:124|130|137|141|143)\b|SIG(?:TERM|KILL|INT|PIPE)"
)
# These kinds of check usually print nothing when they pass.
_QUIET_KINDS = ("types", "lint", "format")
_MAX_QUIET_OUTPUT_LENGTH = 2000


class Verdict(NamedTuple):
    """How one command went."""

    outcome: Outcome = "unknown"
    #: The most informative line of its output.
    summary: str = ""
    #: The kinds of check that passed or failed. A passing `cargo test` also covers `build`.
    kinds: frozenset[str] = frozenset()
    #: It ran to its end, even if its outcome is unknown.
    ended: bool = True
    #: Another check of the same line may be the one that failed.
    is_ambiguous: bool = False


def verdicts(calls: Sequence[Invocation], output: str, exit_code: int | None) -> dict[int, Verdict]:
    """Return a verdict for each check or program that the line reached."""
    judged = [index for index, call in enumerate(calls) if call.is_check or call.role == "program"]
    if not judged:
        return {}
    markers, exit_code = _trusted_evidence(output, exit_code)
    codes = exit_codes.known_exit_codes(calls, judged, output, exit_code)
    echoed = _echoed_lines(calls)
    passes = {
        marker.kind: marker
        for marker in markers
        if marker.meaning == "pass" and marker.line not in echoed
    }
    not_started = next((marker for marker in markers if marker.meaning == "absent"), None)
    if not_started:  # That explains a wrapper's general complaint, which then blames no check.
        markers = [marker for marker in markers if marker.kind]
    failures = _failures_from_markers(calls, judged, markers, codes, output)
    if exit_code and not failures and not not_started:
        failures = _failure_from_exit_code(calls, judged, passes, output)

    def verdict_without_failure_marker(index: int) -> Verdict:
        call = calls[index]
        if codes.get(index) and not not_started:
            return Verdict("fail", _last_error_line(output), frozenset([call.role]))
        kinds = _kinds_covered(call, passes, output)
        pass_marker = passes.get(call.role) or _pass_of_other_kind(call, passes)
        # In `a && b`, a failure of `b` proves that `a` passed.
        chain_went_on = exit_codes.keeps_exit_code(calls, index) and any(
            exit_codes.is_chained(calls, index, failed) for failed in failures
        )
        if codes.get(index) == 0 or chain_went_on or (exit_code is not None and pass_marker):
            return Verdict("pass", pass_marker.line if pass_marker else "", kinds)
        if not_started:
            return Verdict(summary=not_started.line, ended=False)
        if exit_code is not None and _is_silent(calls, index, output):
            return Verdict("pass", kinds=kinds)
        return Verdict(kinds=kinds, ended=exit_code is not None or pass_marker is not None)

    result: dict[int, Verdict] = {}
    is_skipped = False  # After a failure, the rest of an `&&` chain does not run.
    for index, call in enumerate(calls):
        if index in failures:
            result[index] = failures[index]._replace(ended=exit_code is not None)
            if not failures[index].is_ambiguous and exit_codes.keeps_exit_code(calls, index):
                is_skipped = True
        elif index in judged and not is_skipped:
            result[index] = verdict_without_failure_marker(index)
        if call.command.operator not in ("&&", "|"):
            is_skipped = False
    return result


def _trusted_evidence(output: str, exit_code: int | None) -> tuple[list[Marker], int | None]:
    """Return the markers and the exit code, without those that only look like a failure."""
    markers = [
        marker
        for marker in find_markers(output)
        if marker.kind or not _KILLED_MESSAGE.search(marker.line)
    ]
    if exit_code is None or exit_code in _KILLED_CODES:
        # The command was stopped. It did not fail, whatever its wrapper printed at that moment.
        return [marker for marker in markers if marker.kind or marker.meaning == "absent"], None
    if exit_code == 1 and "NativeCommandError" in output:
        # With `2>&1`, PowerShell 5 exits with 1 whenever a program writes to stderr.
        has_passed = any(marker.meaning == "pass" for marker in markers)
        return markers, 0 if has_passed else None
    return markers, exit_code


def _echoed_lines(calls: Sequence[Invocation]) -> set[str]:
    """Return the lines that `echo` prints whatever happens. They prove nothing."""
    return {" ".join(call.arguments) for call in calls if call.program in ECHO_PROGRAMS}


def _failures_from_markers(
    calls: Sequence[Invocation],
    judged: list[int],
    markers: list[Marker],
    codes: dict[int, int],
    output: str,
) -> dict[int, Verdict]:
    """Assign each marker of a failure to the command that most likely printed it."""
    passed_kinds = {marker.kind for marker in markers if marker.meaning == "pass"}
    checks = [index for index in judged if calls[index].is_check]
    failures: dict[int, Verdict] = {}
    # The most specific markers go first: those of one kind of check, and sure ones before hints.
    for marker in sorted(markers, key=lambda marker: (not marker.kind, marker.meaning != "fail")):
        if marker.meaning not in ("fail", "hint") or (failures and not marker.kind):
            continue
        if marker.kind == "lint" and "0 remaining" in marker.line:  # The linter fixed them all.
            continue
        suspects = [index for index in checks if calls[index].role == marker.kind]
        if not suspects:
            suspects = _possible_printers(calls, judged, marker, passed_kinds, codes)
        not_exit_0 = [index for index in suspects if codes.get(index) != 0]
        if marker.meaning == "hint":
            suspects = [index for index in not_exit_0 if calls[index].role not in passed_kinds]
        elif not_exit_0:
            suspects = not_exit_0
        if not suspects:
            continue

        index, is_ambiguous = _most_likely_failed(calls, suspects, output)
        earlier = failures.get(index)
        if earlier and (marker.meaning == "hint" or marker.kind != "test"):
            summary = earlier.summary
        elif _is_crash(marker):  # A line such as "Traceback" does not tell the cause.
            summary = _last_error_line(output)
        else:
            summary = marker.line
        kinds = earlier.kinds if earlier else frozenset()
        if marker.kind:
            kinds |= {marker.kind}
        failures[index] = Verdict("fail", summary, kinds, is_ambiguous=is_ambiguous)
    return failures


def _is_crash(marker: Marker) -> bool:
    return marker.meaning == "hint" and not marker.kind


def _possible_printers(
    calls: Sequence[Invocation],
    judged: list[int],
    marker: Marker,
    passed_kinds: set[str],
    codes: dict[int, int],
) -> list[int]:
    """Return the commands that could have printed a marker, when no check is of its kind."""

    def could_print(index: int) -> bool:
        call = calls[index]
        exited_0 = codes.get(index) == 0
        if marker.kind == "test":
            return call.role in ("task", "build")
        if call.role == "test" and "test" in passed_kinds:  # Passing tests log all sorts of errors.
            return bool(call.script) and not marker.kind and not exited_0
        return call.is_check or not exited_0

    possible = [index for index in judged if could_print(index)]
    not_passed = [index for index in possible if calls[index].role not in passed_kinds]
    # A crash more likely comes from a program, and any other marker from a check.
    if _is_crash(marker):
        likely = [index for index in not_passed if not calls[index].is_check]
    else:
        likely = [index for index in not_passed if calls[index].is_check]
    return likely or not_passed or possible


def _failure_from_exit_code(
    calls: Sequence[Invocation], judged: list[int], passes: dict[str, Marker], output: str
) -> dict[int, Verdict]:
    """Assign an exit code that no marker explains, unless some other command could have failed."""
    first = exit_codes.first_unmasked(calls)
    suspects = [
        index
        for index in judged
        if index >= first
        and (exit_codes.keeps_exit_code(calls, index) or exit_codes.is_unfiltered(calls, index))
    ]
    if not suspects or re.search(r"cd:.*(?:[Nn]o such file|can't cd)|Cannot find path", output):
        return {}
    before = calls[first : suspects[0]]
    after = calls[exit_codes.pipeline_end(calls, suspects[-1]) + 1 :]
    for call in [*before, *after]:
        if call.program not in _CANNOT_FAIL and call.role != "reformat":
            return {}
    not_passed = [index for index in suspects if calls[index].role not in passes]
    index, is_ambiguous = _most_likely_failed(calls, not_passed or suspects[-1:], output)
    return {index: Verdict("fail", _last_error_line(output), is_ambiguous=is_ambiguous)}


def _most_likely_failed(
    calls: Sequence[Invocation], suspects: list[int], output: str
) -> tuple[int, bool]:
    """Choose the suspect that failed, and tell whether the choice is only a guess.

    In an `&&` chain it is the last script whose banner, such as `> shop@1.0 test`, was printed.
    """
    if exit_codes.is_chained(calls, suspects[0], suspects[-1]):
        scripts = [calls[index].script for index in suspects]
        for index in reversed(suspects):
            script = calls[index].script
            if script and re.search(rf"(?m)^> \S+ {re.escape(script)}(?: |$)", output):
                return index, scripts.count(script) > 1
    return suspects[0], len(suspects) > 1


def _pass_of_other_kind(call: Invocation, passes: dict[str, Marker]) -> Marker | None:
    """Return a marker that shows that a check passed, although it is of another kind."""
    if not call.is_check:
        return None
    if call.role == "task":
        return passes.get("") or passes.get("test") or next(iter(passes.values()), None)
    # Maven and Gradle report a successful build only after the tests have passed too.
    if call.language in runners.COMPILED and (call.role != "test" or call.language == "jvm"):
        return passes.get("build")
    if call.role in _QUIET_KINDS:
        return passes.get("") or passes.get("lint")
    return passes.get("")


def _kinds_covered(call: Invocation, passes: dict[str, Marker], output: str) -> frozenset[str]:
    """Return the kinds of check that are known to pass if this command passes."""
    kinds: set[str] = {call.role}
    output_start = output[:500]  # A package manager prints the script's command line here.
    if call.script or call.role == "task":
        kinds.update(passes)
    if call.role == "task" or (call.role == "build" and call.language == "jvm"):
        kinds.update(kind for kind in CHECK_KINDS if kind != "test")
        # In JavaScript, a `check` script is usually a linter or a type checker.
        if not (call.language == "js" and "check" in call.script):
            kinds.add("test")
    elif call.language in runners.COMPILED and call.role != "format":
        kinds.update(("types", "build"))
    elif call.role == "build":
        banner = re.search(r"(?m)^[>$] (\w+) build$", output_start)
        builder = banner[1] if banner else call.program
        if builder not in runners.BUNDLERS:
            kinds.add("types")
    elif call.role == "lint" and (call.program == "biome" or call.script):
        kinds.add("format")
    if call.script and re.search(r"(?m)^[>$] .*\btsc\b", output_start):
        kinds.add("types")
    return frozenset(kinds)


def _is_silent(calls: Sequence[Invocation], index: int, output: str) -> bool:
    """Tell whether a check that prints nothing when it passes has printed nothing."""
    call = calls[index]
    is_quiet = call.role in _QUIET_KINDS or call.program in runners.QUIET_COMPILERS
    if not is_quiet or call.command.writes or len(output) > _MAX_QUIET_OUTPUT_LENGTH:
        return False
    echoed = _echoed_lines(calls)
    for line in map(str.strip, output.split("\n")):
        if line and line not in echoed and not line.startswith(_NOISE_PREFIXES):
            return False
    return exit_codes.is_unfiltered(calls, index)


def _last_error_line(output: str) -> str:
    """Return the last line that mentions an error, or else the last line."""
    lines = [line.strip() for line in output[-3000:].split("\n") if line.strip()]
    if not lines:
        return ""
    errors = [line for line in lines if "error" in line.lower()]
    last = errors[-1] if errors else lines[-1]
    return " ".join(last.split())[:300]
