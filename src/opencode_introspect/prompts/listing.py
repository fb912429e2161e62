"""List the prompts that the user typed."""

from opencode_introspect.index import catalog, conditions
from opencode_introspect.index.conditions import Condition
from opencode_introspect.model.filters import FilterOptions, checked_limit
from opencode_introspect.model.names import handle
from opencode_introspect.model.times import datetime_or_epoch
from opencode_introspect.prompts import stored_text
from opencode_introspect.prompts.results import Prompt
from opencode_introspect.prompts.setbacks import Moment, PromptMarks, marks_by_prompt, moments_in
from opencode_introspect.prompts.templates import TemplateFinder
from opencode_introspect.workspace.workspace import Workspace

# An agent writes a subagent's prompts, but only the user refuses its calls. A fork's copy has the
# time of its original. It counts only if the original is lost, and then in one fork.
_TYPED_ONCE = """p.text NOT NULL AND NOT p.drafted AND (s.parent_id IS NULL OR p.part_id NOT NULL)
    AND NOT (p.copied AND EXISTS (
        SELECT 1 FROM prompts other WHERE other.time = p.time AND other.text = p.text
            AND (NOT other.copied OR other.session < p.session)))"""
_HAS_SETBACK = "s.number IN (SELECT session FROM setbacks UNION SELECT session FROM unclear_undos)"


def list_prompts(
    workspace: Workspace, options: FilterOptions, *, corrections: bool, limit: int
) -> list[Prompt]:
    """List the prompts that pass the filters, the newest first.

    With `corrections`, keep only those that follow an interruption, an undo or a refusal.
    """
    filters, limit = workspace.filters(**options), checked_limit(limit)
    workspace.refresh(filters)
    index = workspace.index
    where = conditions.all_of(
        Condition(_TYPED_ONCE),
        Condition(f"(p.part_id NOT NULL OR {_HAS_SETBACK})") if corrections else conditions.ALWAYS,
        conditions.session_condition(index, filters),
        conditions.in_span(filters, "p.time"),
    )
    # The folder of a session from another machine means nothing here, so it is never opened.
    sql = f"""SELECT s.id, {catalog.SHOWN_ID}, s.title, s.project, {_HAS_SETBACK},
            s.app, iif(s.resumable, s.directory, ''),
            p.message_id, p.part_id, p.reverted, p.time, p.text
        FROM prompts p JOIN sessions s ON s.number = p.session
        WHERE {where.sql} ORDER BY p.time DESC, p.rowid DESC LIMIT ?"""
    rows = index.rows(sql, (*where.values, limit if limit and not corrections else -1))

    prompts: list[Prompt] = []
    templates = TemplateFinder()
    marks_by_session: dict[str, dict[str, PromptMarks]] = {}
    for session_id, short_id, title, project, has_setback, app, folder, *prompt in rows:
        message_id, part_id, reverted, time, text = prompt
        if session_id not in marks_by_session:
            marks_by_session[session_id] = _marks(workspace, session_id) if has_setback else {}
        marks = marks_by_session[session_id].get(message_id, PromptMarks())
        if part_id:
            marks = PromptMarks("refusal", bool(reverted))
        if corrections and not marks.after:
            continue
        text = stored_text.decode(text)
        prompts.append(
            Prompt(
                session_id=session_id,
                message_id=message_id,
                time=datetime_or_epoch(time),
                text=text if part_id else templates.as_typed(text, app, folder),
                handle=handle(short_id, part_id or message_id),
                title=title,
                project=project,
                after=marks.after,
                reverted=marks.reverted,
            )
        )
        if len(prompts) == limit:
            break
    return prompts


def _marks(workspace: Workspace, session_id: str) -> dict[str, PromptMarks]:
    """Mark the prompts of one session. The index is enough, unless an undo is unclear there."""
    index = workspace.index
    number = index.value("SELECT number FROM sessions WHERE id = ?", (session_id,))
    if index.value("SELECT 1 FROM unclear_undos WHERE session = ?", (number,)):
        return marks_by_prompt(moments_in(workspace.transcript(session_id).messages))
    sql = """SELECT time, message_id, reverted, NULL FROM prompts
        WHERE session = ?1 AND part_id IS NULL
        UNION ALL SELECT time, NULL, 0, kind FROM setbacks WHERE session = ?1"""
    return marks_by_prompt(
        Moment(time, message_id, bool(reverted), kind)
        for time, message_id, reverted, kind in index.rows(sql, (number,))
    )
