"""Tell whether a check passed although it printed no verdict, and a pipe hides its exit code."""

import re

from opencode_introspect.review.commands import exit_codes
from opencode_introspect.review.commands.evidence import Evidence
from opencode_introspect.review.commands.identity import script_body
from opencode_introspect.shell import runners
from opencode_introspect.shell.invocation import Invocation

#: These kinds of check usually print nothing when they pass.
QUIET_KINDS = ("types", "lint", "format")

#: What a package manager, a task runner or the agent's app prints around any command.
_NOISE = re.compile(
    r"(?:\[[\w:-]+\] )?[>$] |npm (?:notice|warn)|(?:Done|Finished) in |\([\w ]*no output\)"
    r"|Shell cwd was reset|go: downloading |yarn run v|env: (?:load|export) "
)
_SIGN_OF_TROUBLE = re.compile(
    r"(?im)error|fatal|\.go:\d|^go: (?!downloading)|^package |\bno (?:such|required|go files)"
    r"|not found|cannot|can't|unable|denied|killed|missing|invalid|unknown|unsupported"
)
_MAX_QUIET_OUTPUT_LENGTH = 2000
_MAX_SHARED_OUTPUT_LENGTH = 10_000


def shows_a_pass(evidence: Evidence, index: int) -> bool:
    """Tell whether a check would have printed its errors, and printed none."""
    call = evidence.calls[index]
    if not call.is_check or call.command.writes or "timeout" in call.command.words:
        return False
    if _has_run_its_alternative(evidence, index):
        return False
    # Errors may come after all other output, and so outside the command's section.
    if any(marker.kind == call.role for marker in evidence.having("fail")):
        return False
    if not exit_codes.shows_failures(evidence.calls, index):
        return False
    return _is_silent(evidence, index) or _compiles_among_others(evidence, index)


def _has_run_its_alternative(evidence: Evidence, index: int) -> bool:
    """Tell whether the output has the `echo` of a `check || echo …`, or that of a later `else`."""
    has_fallback = evidence.calls[index].command.operator == "||"
    later = zip(evidence.calls[index + 1 :], evidence.sections[index + 1 :], strict=True)
    return any(
        section.has_banner and (has_fallback or call.command.words[:1] == ("else",))
        for call, section in later
    )


def _is_silent(evidence: Evidence, index: int) -> bool:
    """Tell whether a check that prints nothing when it passes has printed nothing."""
    call, text = evidence.calls[index], evidence.text_of(index)
    if not (_is_quiet(call) or all(map(_is_quiet, _tools_of(call, text)))):
        return False
    last_line = text.rstrip().rpartition("\n")[2]
    announced = {inner.role for inner in script_body(call, last_line)}
    if index == evidence.judged[-1] and call.role in announced:
        text = last_line
    if len(text) > _MAX_QUIET_OUTPUT_LENGTH:
        return False
    # The `echo` of `check || echo …` shows a failure. Any other runs whatever happens.
    echoes = () if call.command.operator == "||" else evidence.echoed
    echoed = {echo.replace("$?", "0") for echo in echoes}
    return all(
        not line or _NOISE.match(line) or line in echoed
        for line in map(str.strip, text.split("\n"))
    )


def _compiles_among_others(evidence: Evidence, index: int) -> bool:
    """Tell whether a compiler whose errors cannot be missed shows none in the line's output.

    That is the case of `tsc | head; vitest`, where all that was printed is the test runner's.
    """
    calls, output = evidence.calls, evidence.output
    if evidence.exit_code != 0 or len(output) > _MAX_SHARED_OUTPUT_LENGTH:
        return False
    if calls[index].command.operator == "||" or any(c.command.operator == "&" for c in calls):
        return False
    pipeline = calls[index + 1 : exit_codes.pipeline_end(calls, index) + 1]
    if any(call.program != "head" for call in pipeline):
        return False  # The end of a long error need not look like one.
    if evidence.having("absent", "exit", "hint") or _SIGN_OF_TROUBLE.search(output):
        return False
    tools = _tools_of(calls[index], evidence.text_of(index))
    return all(tool.program in ("tsc", "go") and tool.role != "test" for tool in tools)


def _tools_of(call: Invocation, output: str) -> list[Invocation]:
    """Return what a script was seen to run, or else the command itself."""
    return (script_body(call, output) if call.script else []) or [call]


def _is_quiet(call: Invocation) -> bool:
    is_told_to_be_quiet = call.language == "jvm" and "-q" in call.arguments
    is_quiet_compiler = call.program in runners.QUIET_COMPILERS and call.role != "test"
    return call.role in QUIET_KINDS or is_quiet_compiler or is_told_to_be_quiet
