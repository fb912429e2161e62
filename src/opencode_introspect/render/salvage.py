"""Format what `salvage` found, for a terminal."""

from opencode_introspect.recovery.results import SalvageReport
from opencode_introspect.render.columns import Column, table
from opencode_introspect.render.terminal import Style, safe
from opencode_introspect.support import words
from opencode_introspect.support.folders import tilde

_MAX_ROWS = 30
_MAX_IDS = 3
_COLUMNS = (
    Column("ID", look="cyan"),
    Column("MESSAGES", right=True),
    Column("PARTS", right=True),
    Column("GAPS", look="yellow"),
    Column("TITLE"),
)


def salvage_lines(style: Style, report: SalvageReport) -> list[str]:
    path = safe(tilde(report.path))
    if not report.found:
        return [f"Found nothing in {path} that the archive lacks."]
    partial = [session for session in report.found if session.partial]
    others = [session for session in report.found if not session.partial]
    listed = partial + others[: max(_MAX_ROWS - len(partial), 0)]
    rows = [
        (s.short_id, f"{s.messages:,}", f"{s.parts:,}", "partial" if s.partial else "", s.title)
        for s in listed
    ]
    lines = table(style, _COLUMNS, rows)
    if unlisted := len(report.found) - len(listed):
        lines.append(style(f"and {unlisted:,} more with no known gap", "dim"))
    gained = f"{words.count(report.messages, 'message')} and {words.count(report.parts, 'part')}"
    lines += ["", f"Salvaged {gained} of {words.count(report.sessions, 'session')}."]
    if partial:
        lines.append(f"Partial: {len(partial):,}. `ocin show` marks what is missing.")
    if undone := [session.short_id for session in report.found if session.undone]:
        named = " ".join(undone[:_MAX_IDS])
        if len(undone) > _MAX_IDS:
            named += " …"
        lines.append(f"These gained only undone turns, which `recover` leaves out: {named}")
    return lines
