"""The formats of an export, and what `export` returns."""

from typing import NamedTuple

from opencode_introspect import apps

#: The formats of an export, and their files' endings. `opencode` is the session's own generation.
FORMATS = {"markdown": ".md", "html": ".html", "jsonl": ".jsonl"}
FORMATS |= {name: ".json" for app in apps.every() for name in app.export_formats}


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
