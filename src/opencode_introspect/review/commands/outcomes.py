"""Decide how each command of a line went, from its exit code and its output.

A line has one exit code and one output, however many commands it has. So the code counts for a
command only where nothing can mask it, and a mark only for the commands that could print it.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from opencode_introspect.review.commands.runner_output import Mark, marks
from opencode_introspect.review.results import Outcome
from opencode_introspect.shell import runners
from opencode_introspect.shell.programs import CHECK_KINDS, Invocation

_ECHOES = ("echo", "printf", "write-output", "write-host")
_CANNOT_FAIL = (*_ECHOES, "cd", "set-location", "export", "source", ".", "sleep", "true", "")
# After these, silence still means that the check had nothing to say.
_KEEP_ERRORS = ("head", "tail", "cat", "tee", "select-object", "select", "out-string", "sort")
_STATUS = re.compile(r"\$\?|\$LASTEXITCODE|\$\{?pipestatus(?:\[[01]\])?\}?", re.IGNORECASE)
_CHATTER = ("> ", "$ ", "npm notice", "npm warn", "(no output)", "Done in ")
_KILLED_CODES = (124, 130, 137, 141, 143)
_KILLED = re.compile(r"(?:code:?|status) (?:124|130|137|141|143)\b|SIG(?:TERM|KILL|INT|PIPE)")
_QUIET_KINDS = ("types", "lint", "format")
_LONGEST_QUIET_OUTPUT = 2000


class Verdict(NamedTuple):
    outcome: Outcome = "unknown"
    #: The line of output that tells most.
    summary: str = ""
    #: The kinds of check that a pass vouches for, or that a failure is of.
    kinds: frozenset[str] = frozenset()
    #: It got to its end, even if its outcome is hidden.
    ended: bool = True
    #: Another check of the line may be the one that failed.
    vague: bool = False


def verdicts(calls: Sequence[Invocation], output: str, exit_code: int | None) -> dict[int, Verdict]:
    """By place in the line, for each check or program that was reached."""
    judged = [n for n, call in enumerate(calls) if call.is_check or call.role == "program"]
    if not judged:
        return {}
    seen = [mark for mark in marks(output) if mark.kind or not _KILLED.search(mark.line)]
    if exit_code is None or exit_code in _KILLED_CODES:
        # Whatever a wrapper says as it is stopped, the command did not fail.
        exit_code, seen = None, [mark for mark in seen if mark.kind or mark.sense == "absent"]
    if exit_code == 1 and "NativeCommandError" in output:
        exit_code = 0 if any(m.sense == "pass" for m in seen) else None  # PowerShell 5 and `2>&1`.
    heard = _heard(calls)
    codes = {n: 0 for n in judged if exit_code == 0 and n >= heard and _unpiped(calls, n)}
    codes |= _echoed_codes(calls, judged, output)
    echoed = _echoed(calls)
    passes = {m.kind: m for m in seen if m.sense == "pass" and m.line not in echoed}
    absent = next((mark for mark in seen if mark.sense == "absent"), None)
    failures = _blame(calls, judged, [m for m in seen if m.kind or not absent], codes, output)
    if exit_code and not (failures or absent):
        failures = _blame_exit(calls, [n for n in judged if n >= heard], passes, output)

    found: dict[int, Verdict] = {}
    chain_broken = False
    for n, call in enumerate(calls):
        if n in failures:
            found[n] = failures[n]._replace(ended=exit_code is not None)
        elif n in judged and not chain_broken:
            own = passes.get(call.role) or _inner_pass(call, passes)
            led_on = _unpiped(calls, n) and any(_chained(calls, n, other) for other in failures)
            if codes.get(n) and not absent:
                found[n] = Verdict("fail", _last_line(output), frozenset([call.role]))
            elif codes.get(n) == 0 or led_on or (exit_code is not None and own):
                found[n] = Verdict("pass", own.line if own else "", _vouched(call, passes, output))
            elif absent:
                found[n] = Verdict(summary=absent.line, ended=False)
            elif exit_code is not None and _is_silent(calls, n, output):
                found[n] = Verdict("pass", "", _vouched(call, passes, output))
            else:
                kinds = _vouched(call, passes, output)
                found[n] = Verdict(kinds=kinds, ended=exit_code is not None or bool(own))
        stops = n in failures and not failures[n].vague and _unpiped(calls, n)
        chain_broken = (chain_broken or stops) and call.command.then in ("&&", "|")
    return found


def _echoed(calls: Sequence[Invocation]) -> set[str]:
    """What the line prints whatever happens, which proves nothing."""
    return {" ".join(call.arguments) for call in calls if call.program in _ECHOES}


def _has_option(calls: Sequence[Invocation], pattern: str) -> bool:
    first = (call for call in calls[:4] if call.program == "set")
    return any(re.search(pattern, call.text) for call in first)


def _unpiped(calls: Sequence[Invocation], n: int) -> bool:
    then = calls[n].command.then
    return then != "&" and (then != "|" or _has_option(calls, "pipefail"))


def _heard(calls: Sequence[Invocation]) -> int:
    """The first command from which on a failure would reach the line's exit code."""
    masks = ("||", "&") if _has_option(calls, r" -\w*e") else ("||", "&", ";")
    return max((n + 1 for n, call in enumerate(calls) if call.command.then in masks), default=0)


def _chained(calls: Sequence[Invocation], first: int, later: int) -> bool:
    return first < later and all(call.command.then in ("&&", "|") for call in calls[first:later])


def _pipe_end(calls: Sequence[Invocation], n: int) -> int:
    while calls[n].command.then == "|" and n + 1 < len(calls):
        n += 1
    return n


def _echoed_codes(calls: Sequence[Invocation], judged: list[int], output: str) -> dict[int, int]:
    """The exit codes that `; echo EXIT=$?` and its kin printed."""
    codes: dict[int, int] = {}
    used: dict[str, int] = {}
    for n in judged:
        end = _pipe_end(calls, n)
        if calls[end].command.then != ";" or end + 1 == len(calls):
            continue
        echo = calls[end + 1]
        said = " ".join(echo.arguments if echo.program in _ECHOES else echo.command.words)[:200]
        if status := _STATUS.search(said):
            before, after = (re.escape(s) for s in (said[: status.start()], said[status.end() :]))
            printed = re.findall(rf"(?m)^{before}(-?\d{{1,10}}){after}$", output)
            used[said] = turn = used.get(said, -1) + 1
            if turn < len(printed) and (status[0] != "$?" or _unpiped(calls, n)):
                codes[n] = int(printed[turn])
    return codes


def _blame(
    calls: Sequence[Invocation],
    judged: list[int],
    seen: list[Mark],
    codes: dict[int, int],
    output: str,
) -> dict[int, Verdict]:
    """Give each mark of failure to the command that most likely printed it."""
    passed = {mark.kind for mark in seen if mark.sense == "pass"}
    checks = [n for n in judged if calls[n].is_check]
    failures: dict[int, Verdict] = {}
    for mark in sorted(seen, key=lambda mark: (not mark.kind, mark.sense != "fail")):
        if mark.sense not in ("fail", "hint") or (failures and not mark.kind):
            continue
        if mark.kind == "lint" and "0 remaining" in mark.line:
            continue
        suspects = [n for n in checks if calls[n].role == mark.kind]
        suspects = suspects or _hosts(calls, judged, mark, passed, codes)
        if mark.sense == "hint":
            suspects = [n for n in suspects if codes.get(n) != 0 and calls[n].role not in passed]
        suspects = [n for n in suspects if codes.get(n) != 0] or suspects
        if suspects:
            n, vague = _likeliest(calls, suspects, output)
            kinds = failures[n].kinds if n in failures else frozenset()
            keeps_line = n in failures and (mark.sense == "hint" or mark.kind != "test")
            is_crash = mark.sense == "hint" and not mark.kind  # Its mark does not tell the cause.
            line = _last_line(output) if is_crash else mark.line
            summary = failures[n].summary if keeps_line else line
            failures[n] = Verdict("fail", summary, kinds | {mark.kind} - {""}, vague=vague)
    return failures


def _hosts(
    calls: Sequence[Invocation],
    judged: list[int],
    mark: Mark,
    passed: set[str],
    codes: dict[int, int],
) -> list[int]:
    """Where a mark may come from when no check is of its kind: another check, or a program."""

    def could_print(n: int) -> bool:
        call, is_green = calls[n], codes.get(n) == 0
        if mark.kind == "test":
            return call.role in ("task", "build")
        if call.role == "test" and "test" in passed:  # Tests print all sorts of errors.
            return not (mark.kind or is_green) and bool(call.script)
        return call.is_check or not is_green

    hosts = [n for n in judged if could_print(n)]
    unproven = [n for n in hosts if calls[n].role not in passed]
    is_crash = mark.sense == "hint" and not mark.kind
    return [n for n in unproven if calls[n].is_check != is_crash] or unproven or hosts


def _blame_exit(
    calls: Sequence[Invocation], heard: list[int], passes: dict[str, Mark], output: str
) -> dict[int, Verdict]:
    """Whose is an exit code that no mark explains? Nobody's, if another command could fail."""
    suspects = [n for n in heard if _unpiped(calls, n) or _only_cut(calls, n)]
    if not suspects or re.search(r"cd:.*(?:[Nn]o such file|can't cd)|Cannot find path", output):
        return {}
    unproven = [n for n in suspects if calls[n].role not in passes]
    after = calls[_pipe_end(calls, suspects[-1]) + 1 :]
    before = calls[_heard(calls) : suspects[0]]
    others = [call for call in (*before, *after) if call.program not in _CANNOT_FAIL]
    if any(call.role != "tidy" for call in others):
        return {}
    n, vague = _likeliest(calls, unproven or suspects[-1:], output)
    return {n: Verdict("fail", _last_line(output), vague=vague)}


def _likeliest(calls: Sequence[Invocation], suspects: list[int], output: str) -> tuple[int, bool]:
    """In a chain it is the last script whose banner was printed. Else it is a guess."""
    if len(suspects) > 1 and _chained(calls, suspects[0], suspects[-1]):
        for n in reversed(suspects):
            banner = rf"(?m)^> \S+ {re.escape(calls[n].script)}(?: |$)"
            if calls[n].script and re.search(banner, output):
                return n, sum(calls[other].script == calls[n].script for other in suspects) > 1
    return suspects[0], len(suspects) > 1


def _inner_pass(call: Invocation, passes: dict[str, Mark]) -> Mark | None:
    """A pass of another kind that is also this call's."""
    if call.role == "task":
        return passes.get("") or passes.get("test") or next(iter(passes.values()), None)
    compiles = call.language in runners.COMPILED and (call.role != "test" or call.language == "jvm")
    if call.is_check and compiles:
        return passes.get("build")
    kin = passes.get("lint") if call.role in _QUIET_KINDS else None
    return (passes.get("") or kin) if call.is_check else None


def _vouched(call: Invocation, passes: dict[str, Mark], output: str) -> frozenset[str]:
    kinds: set[str] = {call.role}
    if call.script or call.role == "task":
        kinds |= passes.keys()
    if call.role == "task" or (call.role == "build" and call.language == "jvm"):
        # In JavaScript, `check` is mostly a linter or a type checker.
        static = call.language == "js" and "check" in call.script
        kinds |= {*CHECK_KINDS} - ({"test"} if static else set())
    elif call.language in runners.COMPILED and call.role != "format":
        kinds |= {"types", "build"}
    elif call.role == "build":
        banner = re.search(r"(?m)^[>$] (\w+) build$", output[:500])
        kinds |= set() if (banner[1] if banner else call.program) in runners.BUNDLERS else {"types"}
    elif call.role == "lint":
        kinds |= {"format"} if call.program == "biome" or call.script else set()
    if call.script and re.search(r"(?m)^[>$] .*\btsc\b", output[:500]):
        kinds.add("types")
    return frozenset(kinds)


def _only_cut(calls: Sequence[Invocation], n: int) -> bool:
    """Whether the output went through nothing that picks lines by what they say."""
    pipe = calls[n + 1 : _pipe_end(calls, n) + 1]
    return calls[n].command.then != "&" and all(call.program in _KEEP_ERRORS for call in pipe)


def _is_silent(calls: Sequence[Invocation], n: int, output: str) -> bool:
    call = calls[n]
    is_quiet = call.role in _QUIET_KINDS or call.program in runners.QUIET_COMPILERS
    if not is_quiet or call.command.writes or len(output) > _LONGEST_QUIET_OUTPUT:
        return False
    echoed = _echoed(calls)
    lines = (line.strip() for line in output.split("\n"))
    spoke = any(line and line not in echoed and not line.startswith(_CHATTER) for line in lines)
    return not spoke and _only_cut(calls, n)


def _last_line(output: str) -> str:
    lines = [line.strip() for line in output[-3000:].split("\n") if line.strip()]
    errors = [line for line in lines if "error" in line.lower()]
    return " ".join((errors or lines or [""])[-1].split())[:300]
