"""Our own rules, for what sessions often hold and the maintained rule set lets through.

That set wants a key whole and of an exact length, but long lines and titles get cut. And it has no
rule for a password, which has no shape and is known only by what stands around it.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import re2

from opencode_introspect.secrets.own_rules import (
    assignments,
    code,
    command_lines,
    config_files,
    sql_rows,
    syntax,
    tokens,
)
from opencode_introspect.secrets.results import Secret

# Of two rules that find the same secret, the earlier one names it. Each group is matched by
# itself, as one automaton for all has too many states to be quick.
_GROUPS = (tokens.RULES, command_lines.RULES, config_files.RULES, code.RULES)


@cache
def _matcher(group: int) -> Any:
    """Tells in one pass which of a group's rules match at all."""
    rules = re2.Set.SearchSet(syntax.options())
    for rule in _GROUPS[group]:
        rules.Add(syntax.encoded(rule.pattern))
    rules.Compile()
    return rules


def find(data: bytes) -> Iterator[Secret]:
    """The secrets in a text that has no JSON escapes. They may overlap."""
    for group, rules in enumerate(_GROUPS):
        for number in sorted(_matcher(group).Match(data) or ()):
            yield from rules[number].find(data)
    yield from assignments.find(data)
    yield from sql_rows.find(data)
