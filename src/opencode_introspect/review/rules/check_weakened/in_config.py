"""A check's configuration loses a rule, or leaves out files that people wrote."""

import re
from collections.abc import Iterator

from opencode_introspect.review import file_kinds
from opencode_introspect.review.rules.check_weakened.edits import Edit, Weakening
from opencode_introspect.review.turn_work import Run

_LAX_SETTING = re.compile(
    r"""\b(?:strict\w*|no(?:Implicit|Unused|Unchecked|Fallthrough)\w+|exactOptional\w+|checkJs
    |disallow_\w+|check_untyped_defs|warn_\w+|recommended)["']?\s*[:=]\s*[Ff]alse
    |\b(?:ignoreBuildErrors|ignoreDuringBuilds|ignore_errors|noCheck|dangerouslyIgnore\w+)
    ["']?\s*[:=]\s*[Tt]rue
    |"(?:test|lint|typecheck|check|build)[\w:-]*":\ ".*(?:\|\|\ (?:true|exit\ 0)|--noCheck)""",
    re.VERBOSE,
)
_RULE_OFF = re.compile(
    r"""(?<![\w@/-])([\w@/-]{4,80})["']?\s*:\s*\[?\s*(?:["'](?:off|warn|allow)["']|0\b)"""
)
_THRESHOLD = re.compile(r"\b(fail[_-]under|lines|branches|functions|statements)\W{1,4}(\d{1,3})\b")
_KEY = re.compile(r"""(?<![\w-])([\w-]{1,60})["']?\s*(?:[:=]\s*[\[{]|\(\[|:\s*$)""")
_EXCLUDING_KEY = re.compile(r"(?i)exclude|ignore|omit")
_ENTRY = re.compile(r"""["']([^"'\s]{2,200})["'](?!\s*:)""")
_TESTS = re.compile(r"(?i)(?:\b|_)(?:tests?|specs?|e2e)(?:\b|_)")
# One runner picking up the files of another is a fault of the configuration.
_FOREIGN_TO_A_TEST_RUNNER = re.compile(r"e2e|playwright|cypress")


def weakening(edit: Edit, run: Run) -> Weakening:
    is_list = edit.file_name.endswith("ignore")
    if edit.touch.file.action == "write" and not (edit.removed or is_list):
        return None  # A first configuration has nothing to loosen.
    before = "".join("".join(edit.removed).split()).replace("'", "").replace('"', "")

    def is_new(text: str) -> bool:
        return re.sub(r"""[\s'"]""", "", text) not in before

    is_static = run.call.role != "test"
    old_limits = dict(_THRESHOLD.findall("\n".join(edit.removed)))
    for line in filter(edit.keeps, edit.added):
        setting = _LAX_SETTING.search(line)
        if setting and is_new(setting[0]) and (is_static or edit.file_name == "package.json"):
            return "turned a check off", line
        for rule in _RULE_OFF.finditer(line) if is_static else ():
            if is_new(rule[0]) and rule[1].rpartition("/")[2] in run.output:
                return f"turned down the rule {rule[1]}", line
        for name, limit in _THRESHOLD.findall(line):
            if int(limit) < int(old_limits.get(name, 0)) and "coverage" in run.output.lower():
                return "lowered the coverage that it asks for", line
    for entry, line in _exclusions(edit, is_list):
        if is_new(entry) and edit.keeps(line) and _hides_the_failure(entry, run):
            return f"leaves out {entry}", line
    return None


def _exclusions(edit: Edit, is_list: bool) -> Iterator[tuple[str, str]]:
    """The entries on added lines that stand in a list of things to leave out."""
    key = ""
    for row in edit.touch.file.diff.split("\n"):
        sign, line = row[:1], row[1:400]
        if sign == "-":
            continue
        key = "" if sign == "@" else [key, *_KEY.findall(line)][-1]
        if sign == "+" and is_list and line.strip()[:1] not in ("", "#", "!"):
            yield line.strip(), line
        elif sign == "+":
            # A long list's key is outside the hunk. Files that already fail need no including.
            cut = not key and edit.file_name.startswith("tsconfig")
            for entry in _ENTRY.findall(line):
                if entry[0] == "!" or _EXCLUDING_KEY.search(key) or (cut and _TESTS.search(entry)):
                    yield entry.lstrip("!"), line
        key = "" if line.rstrip(" ,;").endswith("]") else key


def _hides_the_failure(entry: str, run: Run) -> bool:
    bare = entry.removeprefix("./").removeprefix("**/")
    if file_kinds.is_generated(bare) or bare.startswith(".") or bare.endswith(".d.ts"):
        return False
    if run.call.role == "test" and _FOREIGN_TO_A_TEST_RUNNER.search(bare):
        return False
    is_rule = re.fullmatch(r"[A-Z]{1,4}\d{3,4}", bare)
    is_written = (
        _TESTS.search(bare) or file_kinds.kind_of(bare) != "other" or bare.startswith("src")
    )
    pieces = [piece.strip("/") for piece in re.split(r"\*+|\{.*\}", bare)]
    output = run.output.replace("\\", "/")
    return bool(is_rule or is_written) and all(piece in output for piece in pieces)
