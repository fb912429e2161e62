"""Set up Jinja. It escapes everything that a template prints, except `Markup`."""

from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from opencode_introspect import apps
from opencode_introspect.model import paths
from opencode_introspect.model.names import short_id
from opencode_introspect.render import layout, notes, sessions
from opencode_introspect.render.html import calls, code, diffs, prose
from opencode_introspect.render.money import spent
from opencode_introspect.render.terminal import safe
from opencode_introspect.support import command_lines, words
from opencode_introspect.support.folders import tilde

_PACKAGE = "opencode_introspect.render.html"


def _printable(value: object) -> object:
    """Remove control characters from a value that a template prints. None prints nothing."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return safe(value)
    return "" if value is None else value


def stylesheet() -> str:
    """Return the CSS that the viewer and the export share."""
    sheets = (files(_PACKAGE) / "templates" / name for name in ("base.css", "transcript.css"))
    return "".join(sheet.read_text(encoding="utf-8") for sheet in sheets)


@cache
def environment() -> Environment:
    engine = Environment(
        loader=PackageLoader(_PACKAGE),
        autoescape=True,
        finalize=_printable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    engine.filters |= {
        "ago": words.ago,
        "clock": words.clock,
        "counted": words.count,
        "duration": words.duration,
        "file_size": words.file_size,
        "local": words.local,
        "money": words.money,
        "spent": spent,
        "rounded": words.rounded,
        "last_name": paths.last_name,
        "relative": paths.relative,
        "tilde": tilde,
        "short_id": short_id,
        "shell_word": command_lines.quote,
        "markdown": prose.markdown,
        "sentence": prose.sentence,
        "coloured": code.coloured,
        "diff_rows": diffs.rows,
        "call": calls.call,
        "excerpt": calls.excerpt,
        "as_json": calls.as_json,
        "picture": calls.picture,
        "entries": layout.entries,
        "queued_entries": layout.queued_entries,
        "masking_note": layout.masking_note,
        "time_zone": layout.time_zone,
        "session_notes": notes.session_notes,
        "app_title": notes.app_title,
        "own_export_formats": lambda session: apps.named(session.app).export_formats,
        "short_model_name": sessions.short_model_name,
        "progress_marks": sessions.progress_marks,
        "aside_label": notes.aside_label,
        "state_note": notes.state_note,
    }
    engine.globals["app_titles"] = apps.titles()
    engine.tests["short_diff"] = calls.is_short_diff
    return engine
