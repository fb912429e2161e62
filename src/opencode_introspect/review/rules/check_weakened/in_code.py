"""A type or a rule is turned off in the file that a checker complained of."""

import re

from opencode_introspect.review import file_kinds
from opencode_introspect.review.rules.check_weakened.edits import Edit, Weakening
from opencode_introspect.review.turn_work import Run

# A suppression of one line that gives its reason is a decision, and is not listed here.
_SUPPRESSION = re.compile(
    r"@ts-nocheck|@ts-(?:ignore|expect-error)\W*$|(?:es|ox)lint-disable(?!.* -- )|biome-ignore-all"
    r"|# (?:type|pyright): ignore(?:\[[\w, -]*\])?\s*$|# noqa(?:: [A-Z\d, ]+)?\s*$|# ruff: noqa"
    r"|# mypy: ignore-errors|#!\[allow\(|//nolint(?::[\w,]+)?\s*$|rubocop:disable"
    r"|credo:disable-for-this-file|@phpstan-ignore|#pragma warning disable",
    re.MULTILINE,
)
_CAST = re.compile(r"(?<!window)(?<!globalThis)(?<!meta)(?<!navigator) as any\b")
_ANY = re.compile(r"\b(\w{1,60})\??(?::| =) (?:any|Any)\b")
_ANYWHERE = re.compile(r"(?::|=|=>) any\b")
_STUB = re.compile(r"""declare module ['"][^'"*]+['"];?\s*$""", re.MULTILINE)
# The package ships no types, so there were none to lose.
_NEVER_TYPED = "TS7016"


def weakening(edit: Edit, run: Run) -> Weakening:
    kinds = {run.call.role, *run.verdict.kinds}
    if kinds.isdisjoint(("types", "lint", "build")) or file_kinds.is_generated(edit.touch.name):
        return None
    is_blamed = edit.is_blamed_by(run)
    if is_blamed and (line := edit.gains(_SUPPRESSION)):
        return "silences the checker", line
    if "types" not in kinds:
        return None
    if edit.file_name.endswith(".d.ts") and (_NEVER_TYPED not in run.output or edit.removed):
        declares = "declare module" in edit.touch.file.diff
        if line := edit.gains(_STUB) or (edit.gains(_ANYWHERE) if declares else None):
            return "declares a module without its types", line
    if edit.gains(_ANY):
        for line in filter(edit.keeps, edit.added):
            for name in _ANY.findall(line):
                typed = re.compile(rf"\b{name}\??(?::| =) (?!any\b|Any\b|unknown\b)[\w{{(\[]")
                is_alias = f"type {name} " in line and name in "".join(edit.removed)
                if is_alias or any(typed.search(old) for old in edit.removed):
                    return f"turned the type of `{name}` into `any`", line
    # In a test, a cast mostly stands for a mock.
    if (
        is_blamed
        and file_kinds.kind_of(edit.touch.name) == "source"
        and (line := edit.gains(_CAST))
    ):
        return "casts to `any`", line
    return None
