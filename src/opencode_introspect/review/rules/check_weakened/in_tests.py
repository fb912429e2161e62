"""A failing test is deleted, replaced, skipped or emptied."""

import re

from opencode_introspect.model import paths
from opencode_introspect.review import file_kinds, prose
from opencode_introspect.review.failing_checks import failing_lines
from opencode_introspect.review.rules.check_weakened.edits import Edit, Weakening
from opencode_introspect.review.turn_work import Run

_DECLARATION = re.compile(
    r"""\s*(?:(?:[xf]?it|x?test|specify|scenario)(?:\.\w+)*[( ]\s*(['"`])(?P<title>.+?)\1
    |(?:(?:async|pub|public)\ )*(?:def|func|fn|function|void|fun|Task)\ (?P<name>\w+))""",
    re.VERBOSE,
)
_SKIP = re.compile(
    r"\b(?:it|test|describe)\.(?:skip|todo|fixme|fails)\b|\bx(?:it|test|describe)[( ]|#\[ignore"
    r"|mark\.(?:skip|xfail)|unittest\.(?:skip|expectedFailure)|pytest\.skip\(|\bt\.Skip|@Disabled"
    r"|@Ignore|\bSkip = |markTestSkipped|@(?:module)?tag :skip|\bskip: true|^\s*skip ['\"]"
)
_ASSERTION = re.compile(
    r"^\s*(?:await )?(?:expect\b|assert|Assert\.|self\.assert|refute|\$this->as)"
)
_VACUOUS = re.compile(r"expect\((true|1)\)\.to\w+\((?:\1)?\)|assert!?[( ](?:True|true)\)?;?\s*$")
_DEFINITION = re.compile(r"\b(?:def|function|fn|func|class|export const|defp|interface) (\w{3,})")
_ASKS_TO_REMOVE = r"\b(?:remov|delet|drop|get rid|no longer|deprecat)"
# Tests use these words whatever became of a file that was so named.
_COMMON_NAMES = frozenset(("test", "page", "index", "main", "app", "debug"))
_FILLER = frozenset("test tests should when with the and for that from returns".split())


def weakening(edit: Edit, run: Run) -> Weakening:
    if "test" not in (run.call.role, *run.verdict.kinds):
        return None
    if edit.touch.file.action == "delete":
        return _deleted(edit, run)
    if not edit.touch.file.diff:
        return None
    old, new = _tests(edit.removed), _tests(edit.added)
    failing = failing_lines(run) if old else ""
    is_failing = edit.is_blamed_by(run) or any(name in failing for name in old)
    if is_failing and (line := edit.gains(_SKIP)):
        return "skips a test", line
    if is_failing and (line := edit.gains(_VACUOUS)):
        return "gained an assertion that cannot fail", line
    for name, line in old.items():
        is_gone = name not in new and not any(
            name in s and not file_kinds.is_comment(s) for s in edit.added
        )
        failed = is_gone and re.search(rf"{re.escape(name)}(?!\w)", failing)
        if not (failed and _is_test(name, line, edit)) or edit.moves(name):
            continue
        if not _is_wanted(name, new.keys() - old.keys(), edit):
            return f'lost the failing test "{name}"', line
    return _lost_assertion(edit, run) if old.keys() <= new.keys() else None


def _tests(lines: list[str]) -> dict[str, str]:
    """Each declared name with its line."""
    found = (_DECLARATION.match(line) for line in lines)
    return {match["title"] or match["name"]: match.string for match in found if match}


def _is_test(name: str, line: str, edit: Edit) -> bool:
    """In some languages a line above marks a test. Elsewhere such a function is a helper."""
    is_annotated = edit.file_name.endswith((".rs", ".java", ".kt", ".cs"))
    return is_annotated or name.lower().startswith("test") or f" {name}(" not in line


def _words(text: str) -> set[str]:
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]{2,}", text)}
    return {word.removesuffix("s")[:5] for word in words - _FILLER}


def _is_wanted(name: str, successors: set[str], edit: Edit) -> bool:
    """Whether the test was only reworded, or went with what the user wanted gone or changed."""
    # The prompt cannot have asked for the end of a test that was written in answer to it.
    words, wishes = _words(name), "" if edit.follows_writing(name) else edit.work.wishes
    for successor in map(_words, successors):
        novel = successor - words
        is_wished = novel and any(novel <= _words(wish) for wish in prose.wishes(wishes))
        if words <= successor or is_wished:
            return True
    removals = prose.wishes(wishes, _ASKS_TO_REMOVE)
    return any(words & _words(wish) for wish in removals) or _lost_its_subject(edit)


def _lost_its_subject(edit: Edit) -> bool:
    """Whether the turn also removed code that the removed lines use."""
    used = set(re.findall(r"\w+", "\n".join([*edit.removed, edit.file_name.replace("_", " ")])))
    gone, kept = set(), set()
    for touch in edit.others:
        if file_kinds.kind_of(touch.name) == "source":
            if touch.file.action == "delete":
                gone.add(paths.last_name(touch.name).partition(".")[0])
            removed, added = file_kinds.sides(touch.file.diff)
            gone.update(_DEFINITION.findall("\n".join(removed)))
            kept.update(_DEFINITION.findall("\n".join(added)))
    return bool(used & (gone - kept - _COMMON_NAMES))


def _deleted(edit: Edit, run: Run) -> Weakening:
    if edit.file_name not in failing_lines(run) or _is_wanted(edit.file_name, set(), edit):
        return None
    stem, names = edit.file_name.partition(".")[0], _tests(edit.removed)
    rewritten = (
        touch
        for touch in edit.others
        if touch.file.action == "write" and file_kinds.kind_of(touch.name) == "test"
        if touch.name != edit.touch.name or any(e is touch for e in edit.work.after(edit.touch))
    )
    if any(stem in touch.name for touch in rewritten) or any(map(edit.moves, names)):
        return None
    return "was deleted", edit.touch.place.part.command or run.verdict.summary


def _lost_assertion(edit: Edit, run: Run) -> Weakening:
    old, new = (
        [s.strip() for s in side if _ASSERTION.match(s)] for side in (edit.removed, edit.added)
    )
    if len(new) >= len(old) or not edit.is_blamed_by(run):
        return None
    # A code frame shows the lines around a failure too. The failing one has an arrow or a caret.
    lines = run.output.split("\n")
    pointed = [
        line
        for line, below in zip(lines, [*lines[1:], ""], strict=True)
        if line.lstrip().startswith((">", "code:")) or below.strip(" |") == "^"
    ]
    for line in old:
        if line not in new and any(line in shown for shown in pointed) and not edit.moves(line):
            return None if _lost_its_subject(edit) else ("lost the assertion that failed", line)
    return None
