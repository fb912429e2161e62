"""What exports, searches for secrets and SQL queries give back."""

from typing import Any, NamedTuple

#: The formats of an export, and their files' endings. `opencode` is the session's own generation.
FORMATS = {"markdown": ".md", "html": ".html", "jsonl": ".jsonl"}
FORMATS |= dict.fromkeys(("opencode", "opencode-1", "opencode-2"), ".json")


class Secret(NamedTuple):
    """Where a secret starts and ends in some UTF-8, and the name of the rule that found it."""

    start: int
    end: int
    rule: str


class Export(NamedTuple):
    format: str
    #: The ids of the sessions in it, each followed by those of its subagents.
    sessions: tuple[str, ...]
    #: How many secrets were masked, or None if none were looked for.
    masked: int | None
    #: The export itself, unless it went to files or to a function.
    text: str = ""
    #: The files that were written, in the order in which to import them.
    files: tuple[str, ...] = ()


class Table(NamedTuple):
    """The answer to an SQL query."""

    columns: tuple[str, ...]
    rows: list[tuple[Any, ...]]
