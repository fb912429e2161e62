"""Format where the disk space goes, and the plan of `shrink`, as lines of text."""

from opencode_introspect.model.names import short_id
from opencode_introspect.recovery.results import Repair
from opencode_introspect.render.columns import Column, table
from opencode_introspect.render.recovery import plan_lines
from opencode_introspect.render.terminal import Style
from opencode_introspect.shrink.results import ShrinkReport
from opencode_introspect.support.words import file_size

_SIZES = (Column("SIZE", right=True), Column("FREES", right=True))


def shrink_lines(style: Style, report: ShrinkReport) -> list[str]:
    """Format the uses of space and the largest sessions, then the steps, and then the total."""
    lines = []
    if report.space and not report.applied:
        uses = [[*_sizes(use.size, use.reclaimable), use.label] for use in report.space]
        total = sum(use.size for use in report.space)
        uses.append([*_sizes(total, report.freed), "Total"])
        lines += [*table(style, [*_SIZES, Column("WHAT")], uses), ""]
    if report.largest and not report.applied:
        sessions = [
            [*_sizes(session.size, session.reclaimable), short_id(session.id), session.title]
            for session in report.largest
        ]
        columns = [*_SIZES, Column("ID"), Column("LARGEST SESSIONS", widest=50)]
        lines += [*table(style, columns, sessions), ""]
    lines += plan_lines(style, Repair(report.applied, report.actions, report.notes))
    if not report.actions:
        return [*lines, "Nothing to do."]
    if report.applied:
        return [*lines, f"Freed {file_size(report.freed)}."]
    return [*lines, f"This would free about {file_size(report.freed)}."]


def _sizes(size: int, reclaimable: int) -> list[str]:
    return [file_size(size), file_size(reclaimable) if reclaimable else "-"]
