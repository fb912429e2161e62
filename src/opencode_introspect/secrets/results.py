"""The result of a rule for secrets."""

from typing import NamedTuple


class Secret(NamedTuple):
    """Where a secret starts and ends in some UTF-8, and the name of the rule that found it."""

    start: int
    end: int
    rule: str
