"""Tell a check that failed from one that could not start. Both exit with an error."""

import re

from opencode_introspect.review.commands.evidence import Evidence
from opencode_introspect.review.file_kinds import kind_of
from opencode_introspect.shell.invocation import Invocation

_SHELL_COULD_NOT_RUN_IT = (126, 127)
#: The words with which any tool says that it lacks something, or was called wrongly.
_LACKS_SOMETHING = re.compile(
    r"""(?imx)
    ^\W*(?:error:\ )?usage:|\bnot\ (?:found|installed|available|supported|running|trusted)
    |\bun(?:supported|recogni[sz]ed)|incompatible\ (?:env|with\ this)
    |unsupported_|no\ matches\ found:|\bno\ such\ |\bENOENT\b|\bEACCES\b
    |\b(?:unknown|invalid|unexpected)\ (?:\w+\ )?
        (?:option|flag|argument|(?:sub)?command|group|suite|target|task|lifecycle)
    |\b(?:cannot|can't|could\ ?n[o']t|unable\ to|failed\ to|did\ not)
        \ (?:find|locate|resolve|connect|download|fetch|load|open|access|match|spawn|start|restore)
    |\bno\ (?:matching|module\ named|version|workspaces?|pom|solution\ found)\b
    |\bdoes(?:\ not|n't)\ (?:exist|contain|support)|\brequires\ (?:[\w.-]+\ ?){1,2}[>=\ ]*v?\d
    |permission\ denied|operation\ not\ permitted|read-only\ file\ system|no\ space\ left
    |library\ not\ loaded|loading\ shared\ libraries|version\ solving\ failed|failed\ to\ build\ `
    |\brequire\ an?\ \w+\ version|bad\ interpreter|exec\ format\ error|bad\ cpu\ type
    |bad\ option:|version\ \W*v?[\d.]+\W*is\ required|requires\ at\ least|^internal\ error:
    |sh:\ (?:eval|-c):\ line\ \d+:\ (?:syntax\ error|unexpected\ EOF)|sh:\ .{0,20}\bcd:
    |is\ not\ expected\ in\ this\ context
    |run\ \W?\w+\ install\b|UnknownHostException
    |ERR_PNPM_(?!RECURSIVE)|\berror\ (?:NU|NETSDK)\d|JAVA_HOME
    """
)
#: A broken shell profile prints this too, but then the command's own output follows.
_ZSH_PARSE_ERROR = re.compile(r"\(eval\):\d+: parse error")
_PLACE_IN_CODE = re.compile(
    r"""\w\.(?!json|ya?ml|toml|xml|targets|props|com|org|net|io)[a-z]{1,6}(?::\[?|\(|", line )\d"""
    r"|\.ya?ml:\d+:\d+: .*\]$|\.tf line \d|find module '(?:\.|/.* imported from)"
)
_TOOLS_OWN_CODE = re.compile(
    r"node_modules|-packages|internal/|/lib/(?:python|ruby)|/gems/|/bin/|/vendor/|<frozen"
    r"|java\.base/|org\.gradle\."
)
_NAMES_THE_SCRIPT = re.compile(r"(?i)lifecycle|command failed")
_RAN_THE_CODE = re.compile(r"(?i)fail|assert|expect\b|error occurred")
_FILE_NAME = re.compile(r"[\w-]+\.\w{1,6}\b")
_NO_REASON = re.compile(r"\bWARN\b|(?i:^\W*(?:npm )?warn)|^Exit code \d+$|no output\)$")
_REPORT_WORDS = re.compile(
    r"(?i)fail|assert|expect|panic|exception|fault|abort|coverage|killed|\d (?:err|warn|issue)"
)
#: Go says this of one package among others, and goes on.
_PACKAGE_WITHOUT_TESTS = "[no test files]"
_SOME_PASSED = re.compile(r"\b[1-9]\d* pass")
_NOT_COLLECTED = re.compile(r" ERROR collecting | during collection ")
_PYTEST_ERROR = re.compile(r"(?m)^E {3}([\w.]+: .*\S)")
_UNCAUGHT_ERROR = re.compile(r"(?m)^[\w.]*(?:Error|Exception)(?: \[\w+\])?(?::.*|$)")
#: A name with a dot or a slash is of a module in a package, which may be the project's own.
_NO_SUCH_PACKAGE = re.compile(
    r"ModuleNotFoundError: No module named '\w+'"
    r"|Error.*: Cannot find (?:module|package) '(?:@[\w-]+/)?[a-z][\w-]*'"
)
#: unittest and Django add these to the real error.
_FOLLOWS_AN_IMPORT_ERROR = ("ImportError: Failed to import", "ImportError: Couldn't import")
#: Given files, tsc ignores `tsconfig.json`. It then asks for the options that are set there.
_TSC_LACKS_OPTIONS = re.compile(
    r"TS(?:17004|6142|2802|18028|1259|1343):.*|TS2307: Cannot find module '[@~]/.*"
)
_TSC_ERROR = re.compile(r"(?m)^.{1,400}\berror TS\d+:.*")
_TYPESCRIPT_FILE = re.compile(r"\.(?:tsx?|vue)$")
#: `node --check` takes a file for CommonJS, unless its package says otherwise.
_NODE_LACKS_OPTIONS = re.compile(r"To load an ES module, .*|Cannot use import statement outside.*")
_MAX_LENGTH = 6000


def start_failure(evidence: Evidence, index: int, exit_code: int | None) -> str | None:
    """Return the line that says why a command could not start, or None if it did start.

    It is for a command that ended badly, but printed no checker's verdict.
    """
    if lacking := missing_prerequisite(evidence, index):
        return lacking
    progress = evidence.markers_of(index, "pass", "step", "hint")
    is_linter = evidence.calls[index].role in ("lint", "format")  # It has the same icons.
    if not is_linter and any(marker.kind == "test" for marker in progress):
        return None
    for marker in evidence.markers_of(index, "absent", "empty"):
        if _PACKAGE_WITHOUT_TESTS not in marker.line:
            return marker.line
    text = evidence.text_of(index)[-_MAX_LENGTH:]
    lines = [line.strip()[:300] for line in text.split("\n") if line.strip()]
    lines = [line for line in lines if not _NO_REASON.search(line)]
    if exit_code in _SHELL_COULD_NOT_RUN_IT:
        return lines[-1] if lines else ""
    if lines and _ZSH_PARSE_ERROR.match(lines[-1]):
        return lines[-1]
    # To point at a line of the project's code, it must have read or run that code.
    if any(_PLACE_IN_CODE.search(line) and not _TOOLS_OWN_CODE.search(line) for line in lines):
        return None
    if reason := next(filter(_LACKS_SOMETHING.search, lines), None):
        return reason
    call = evidence.calls[index]
    is_known_tool = call.is_check and call.language and not call.script
    is_all_shown = call.command.operator != "|" and not call.command.writes
    says_nothing_of_code = is_known_tool and is_all_shown and not _reports_on_code(text)
    if says_nothing_of_code or _tool_crashed(lines):
        return next(
            (line for line in lines if "error" in line.lower()), lines[0] if lines else None
        )
    return None


def _tool_crashed(lines: list[str]) -> bool:
    """Tell whether a package manager or a runner failed by itself, before it reached the code."""
    if all(line.startswith(("npm error", "npm ERR!")) for line in lines):
        return not any(map(_NAMES_THE_SCRIPT.search, lines))
    others = [line for line in lines if not _NAMES_THE_SCRIPT.search(line)]
    has_own_frame = any(line.startswith("at ") and _TOOLS_OWN_CODE.search(line) for line in lines)
    return has_own_frame and not any(map(_RAN_THE_CODE.search, others))


def missing_prerequisite(evidence: Evidence, index: int) -> str | None:
    """Return the line that says what a runner lacked, if it reported that as failed tests."""
    if any(_SOME_PASSED.search(marker.line) for marker in evidence.markers):
        return None
    lacking = (marker.line for marker in evidence.markers_of(index, "absent") if marker.kind)
    call, output = evidence.calls[index], evidence.text_of(index)
    return _missing_option(call, output) or next(lacking, None) or _missing_package(output)


def _missing_option(call: Invocation, output: str) -> str | None:
    """Return the error, if a checker was given files and so ran without the project's options."""
    error = None
    if call.program == "node" and call.role == "types":
        error = _NODE_LACKS_OPTIONS.search(output)
    elif call.program in ("tsc", "vue-tsc") and any(map(_TYPESCRIPT_FILE.search, call.targets)):
        error = _TSC_LACKS_OPTIONS.search(output)
        if not error and all("node_modules/" in line for line in _TSC_ERROR.findall(output)):
            error = _TSC_ERROR.search(output)
    return error[0][:300] if error else None


def _missing_package(output: str) -> str | None:
    """Return the error, if the code could not be loaded only for lack of packages."""
    if "No module named" not in output and "Cannot find" not in output:
        return None
    pattern = _PYTEST_ERROR if _NOT_COLLECTED.search(output) else _UNCAUGHT_ERROR
    errors = [e for e in pattern.findall(output) if not e.startswith(_FOLLOWS_AN_IMPORT_ERROR)]
    return errors[0][:300] if errors and all(map(_NO_SUCH_PACKAGE.match, errors)) else None


def _reports_on_code(text: str) -> bool:
    """Tell whether output says what failed, or names a file of code. A real checker does one."""
    names = _FILE_NAME.findall(text[-2000:])
    return bool(_REPORT_WORDS.search(text)) or any(kind_of(n) in ("source", "test") for n in names)
