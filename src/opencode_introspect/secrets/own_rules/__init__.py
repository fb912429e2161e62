"""Our own rules, for secrets that are common in sessions but missed by Kingfisher's rules.

Kingfisher needs a complete key of an exact length, but long lines and titles get cut. It also has
no rule for passwords, which can be recognised only by the text around them.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import re2

from opencode_introspect.secrets.own_rules import (
    assignments,
    base64_text,
    code,
    command_lines,
    config_files,
    markdown_tables,
    sql_rows,
    syntax,
    tokens,
)
from opencode_introspect.secrets.results import Secret

# Of two rules that find the same secret, the earlier one names it. Each group is matched
# separately, because one automaton for all of them has too many states to be fast.
_GROUPS: tuple[Sequence[syntax.Rule | syntax.CustomRule], ...] = (
    (*tokens.RULES, base64_text.RULE),
    command_lines.RULES,
    config_files.RULES,
    (*code.RULES, assignments.RULE, sql_rows.RULE, markdown_tables.RULE),
)


@cache
def _rule_set(group: int) -> Any:
    """Compile a set that tells in one pass which rules of a group match at all."""
    rules = re2.Set.SearchSet(syntax.options())
    for rule in _GROUPS[group]:
        rules.Add(syntax.multiline_bytes(rule.pattern))
    rules.Compile()
    return rules


def find(data: bytes) -> Iterator[Secret]:
    """Yield the secrets in a text that has no JSON escapes. They may overlap."""
    for group, rules in enumerate(_GROUPS):
        for number in sorted(_rule_set(group).Match(data) or ()):
            yield from rules[number].find(data)
