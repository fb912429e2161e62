"""Make the records that link a broken transcript, so that Claude Code resumes all of it."""

from opencode_introspect.apps.claude_code.doctor.outline import Outline
from opencode_introspect.apps.claude_code.repair import appending
from opencode_introspect.apps.claude_code.repair.block_fixes import finish_replies
from opencode_introspect.apps.claude_code.repair.blocks import ResumedHistory
from opencode_introspect.apps.claude_code.repair.content import Content
from opencode_introspect.support.json_values import Json


def relinking_records(session_id: str, content: Content) -> list[Json]:
    """Bridge each missing parent, and name the true end."""
    outline = Outline(content.lines())
    bridges = [
        appending.stub(session_id, uuid, parent=parent, timestamp=timestamp)
        for uuid, (parent, timestamp) in outline.breaks.items()
    ]
    if not (bridges or outline.is_stale):
        return []
    marker = appending.end_marker(session_id, outline)
    linked = appending.with_records(content, [*bridges, *marker])
    # A missing record may have been a call, a result or the end of a reply.
    history = ResumedHistory(linked, Outline(linked.lines()))
    finish_replies(history)
    return [*bridges, *appending.replacements(session_id, history.changed()), *marker]
