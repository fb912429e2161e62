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
    r"|Shell cwd was reset|go: downloading |yarn run v"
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
    if call.command.operator == "||" and not _is_followed_by_nothing(evidence, index):
        return False
    # Errors may come after all other output, and so outside the command's section.
    if any(marker.kind == call.role for marker in evidence.having("fail")):
        return False
    if not exit_codes.shows_failures(evidence.calls, index):
        return False
    return _is_silent(evidence, index) or _compiles_among_others(evidence, index)


def _is_followed_by_nothing(evidence: Evidence, index: int) -> bool:
    """Tell whether the fallback of a `check || …` is only `true`, or the check spelled anew."""
    return all(call.is_check or call.program == "true" for call in evidence.calls[index + 1 :][:1])


def _is_silent(evidence: Evidence, index: int) -> bool:
    """Tell whether a check that prints nothing when it passes has printed nothing."""
    call, text = evidence.calls[index], evidence.text_of(index)
    if not (_is_quiet(call) or all(map(_is_quiet, _tools_of(call, text)))):
        return False
    last_line = text.rstrip().rpartition("\n")[2]
    announced = {inner.role for inner in script_body(call, last_line)}
    if index == evidence.judged[-1] and call.role in announced:
        text = last_line
    return len(text) <= _MAX_QUIET_OUTPUT_LENGTH and all(
        not line or line in evidence.echoed or _NOISE.match(line)
        for line in map(str.strip, text.split("\n"))
    )


def _compiles_among_others(evidence: Evidence, index: int) -> bool:
    """Tell whether a compiler whose errors cannot be missed shows none in the line's output.

    That is the case of `tsc | head; vitest`, where all that was printed is the test runner's.
    """
    calls, output = evidence.calls, evidence.output
    if evidence.exit_code != 0 or len(output) > _MAX_SHARED_OUTPUT_LENGTH:
        return False
    if any(call.command.operator == "&" for call in calls):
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
