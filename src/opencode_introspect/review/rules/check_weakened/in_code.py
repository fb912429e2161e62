"""Find an edit that turns off a type or a lint rule in code that a checker complained about."""

import re

from opencode_introspect.review import blame, file_kinds
from opencode_introspect.review.rules.check_weakened.edits import Edit, Weakening
from opencode_introspect.review.turn_work import CommandRun

_SUPPRESSION = re.compile(
    r"@ts-(?:nocheck|ignore|expect-error)|lint-(?:disable|ignore)|biome-ignore|svelte-ignore"
    r"|# ?(?:type|pyright|ty|pyrefly): ?ignore|# ?(?:\w+: )?noqa|# ?nosec|# mypy: ignore-errors"
    r"|(?:pylint|rubocop|credo|swiftlint|phpcs|standard): ?(?:disable|ignore)|shellcheck disable"
    r"|#!?\[(?:allow|expect)\(|// ?nolint|NOLINT|//lint:ignore|// ignore(?:_for_file)?: |@Suppress"
    r"|@phpstan-ignore|@psalm-suppress|#pragma warning disable|\[SuppressMessage"
)
_RULE_LIST = re.compile(r"(?:-next-line|-line)?[:=\[ ]*([\w@/:-]+(?:, ?[\w@/:-]+)*)")
_CAST_TO_ANY = re.compile(r"(?<!window)(?<!globalThis)(?<!meta)(?<!navigator) as any\b")
_NAME_TYPED_ANY = re.compile(r"\b(\w{1,60})\??(?::| =) (?:any|Any)\b")
_ANY_TYPE = re.compile(r"(?::|=|=>) any\b")
_UNTYPED_MODULE = re.compile(r"""declare module ['"][^'"*]+['"];?\s*$""", re.MULTILINE)
# After this TypeScript error, declaring an untyped module loses nothing.
_PACKAGE_HAS_NO_TYPES = "TS7016"


def find_weakening(edit: Edit, run: CommandRun) -> Weakening | None:
    """Return how an edit to code weakens the type check, lint or build that failed, if it does."""
    if run.kinds.isdisjoint(("types", "lint", "build")) or file_kinds.is_generated(
        edit.change.name
    ):
        return None
    line = edit.gained_line(_SUPPRESSION) or _wider_suppression(edit, run)
    # A pipe may have cut all names out of the output.
    is_about_the_file = edit.is_named_in_output_of(run) or not blame.blamed_files(run)
    if line and is_about_the_file and _can_silence(line, run):
        return Weakening("silences the checker", line)
    if "types" not in run.kinds:
        return None
    return _untyped_module(edit, run) or _type_replaced_by_any(edit) or _cast_to_any(edit, run)


def _can_silence(line: str, run: CommandRun) -> bool:
    """Tell whether an ignore comment is for the checker that failed."""
    is_for_a_linter = re.search(r"(?i)lint|biome|noqa", line) and "explicit-any" not in line.lower()
    return (
        not is_for_a_linter
        or "lint" in run.kinds
        or any(rule in run.output for rule in _rules_named(line))
    )


def _wider_suppression(edit: Edit, run: CommandRun) -> str | None:
    """Return an ignore comment that was there before, but now also names a rule that failed."""
    old_rules = {rule for line in edit.removed for rule in _rules_named(line)}
    if not old_rules:
        return None
    for line in edit.added:
        if any(rule in run.output for rule in _rules_named(line) - old_rules):
            return line if edit.keeps_line(line) else None
    return None


def _rules_named(line: str) -> set[str]:
    """Return the rules that a line's ignore comment lists."""
    comment = _SUPPRESSION.search(line)
    rules = comment and _RULE_LIST.match(line, comment.end())
    return set(re.split(", ?", rules[1])) if rules else set()


def _untyped_module(edit: Edit, run: CommandRun) -> Weakening | None:
    if not edit.file_name.endswith(".d.ts"):
        return None
    if _PACKAGE_HAS_NO_TYPES in run.output and not edit.removed:
        return None
    line = edit.gained_line(_UNTYPED_MODULE)
    if not line and "declare module" in edit.change.file.diff:
        line = edit.gained_line(_ANY_TYPE)
    return Weakening("declares a module without its types", line) if line else None


def _type_replaced_by_any(edit: Edit) -> Weakening | None:
    if not edit.gained_line(_NAME_TYPED_ANY):
        return None
    for line in filter(edit.keeps_line, edit.added):
        for name in _NAME_TYPED_ANY.findall(line):
            with_real_type = re.compile(rf"\b{name}\??(?::| =) (?!any\b|Any\b|unknown\b)[\w{{(\[]")
            is_alias = f"type {name} " in line and name in "".join(edit.removed)
            if is_alias or any(with_real_type.search(old) for old in edit.removed):
                return Weakening(f"turned the type of `{name}` into `any`", line)
    return None


def _cast_to_any(edit: Edit, run: CommandRun) -> Weakening | None:
    # In a test, such a cast is usually for a mock.
    if file_kinds.kind_of(edit.change.name) != "source" or not edit.is_named_in_output_of(run):
        return None
    line = edit.gained_line(_CAST_TO_ANY)
    return Weakening("casts to `any`", line) if line else None
