"""The export formats, and the result of `export`."""

from typing import NamedTuple

from opencode_introspect import apps

#: Each export format, and the extension of its files.
FORMATS = {"markdown": ".md", "html": ".html", "jsonl": ".jsonl", "parquet": ".parquet"}
FORMATS |= {
    name: ".jsonl" if app.has_session_files else ".json"
    for app in apps.every()
    for name in app.export_formats
}


class Export(NamedTuple):
    format: str
    #: The ids of the sessions in it, each followed by those of its subagents.
    sessions: tuple[str, ...]
    #: How many secrets were masked, or None if masking was off.
    masked: int | None
    #: The export itself, unless it went to files or to a function.
    text: str = ""
    #: The files that were written, in the order in which to import them.
    files: tuple[str, ...] = ()
