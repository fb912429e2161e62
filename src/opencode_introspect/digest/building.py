"""Build a digest from the index. It reads no session."""

import re
from collections import Counter

from opencode_introspect.digest.results import ChangedFile, Digest, SessionWork, Work
from opencode_introspect.files.stored_actions import decode_actions, decode_command
from opencode_introspect.index import catalog, conditions
from opencode_introspect.index.conditions import Condition
from opencode_introspect.model import paths
from opencode_introspect.model.excerpt import cut_between_words
from opencode_introspect.model.filters import FilterOptions, Filters, checked_limit
from opencode_introspect.model.session import Session
from opencode_introspect.model.times import datetime_or_none
from opencode_introspect.prompts import stored_text
from opencode_introspect.prompts.lookup import SessionPrompts
from opencode_introspect.sessions import listing, running
from opencode_introspect.support.database import Database
from opencode_introspect.usage import breakdown
from opencode_introspect.usage.results import UsageRow
from opencode_introspect.workspace.workspace import Workspace

_PROMPT_LENGTH = 300
# These put other versions of files in place. What changes with them is not the session's work.
_SWAPS_FILES = re.compile(r"\bgit +(?:stash|checkout|switch|pull|merge|rebase|reset)\b")


def digest(
    workspace: Workspace, options: FilterOptions, limit: int, *, sort: str, unfinished: bool
) -> Digest:
    """Summarise what each session that passes the filters did between `since` and `until`."""
    filters, limit = workspace.filters(**options), checked_limit(limit)
    order = listing.order_by(sort)
    workspace.update()
    index = workspace.index
    tree = catalog.subagent_tree(index)
    roots = {filters.session_id or tree.root(member) for member in catalog.ids(index, filters)}
    wanted = conditions.all_of(
        conditions.is_in("s.id", roots),
        listing.unfinished_condition(workspace) if unfinished else conditions.ALWAYS,
    )
    ids = catalog.ids(index, Filters(), also=wanted, order=order)
    usage = {row.key: row for row in breakdown.report(workspace, "session", filters).rows}
    spent = {session_id: usage[session_id] for session_id in ids if session_id in usage}
    if sort == "cost":  # The cost within the span, not that of the whole session.
        ids.sort(key=lambda session_id: -_amount(spent.get(session_id)))

    shown = ids[: limit or None]
    by_id = catalog.by_ids(index, shown)
    sessions = running.with_running(workspace, [by_id[id_] for id_ in shown if id_ in by_id])
    members = (member for session_id in shown for member in tree.family(session_id))
    workspace.reporter.warn(*catalog.problems(index, members))
    span = Filters(since=filters.since, until=filters.until)
    with index.reading():
        listed = tuple(
            SessionWork(s, _work(index, s, tree.family(s.id), span, spent.get(s.id)))
            for s in sessions
        )
    return Digest(
        sessions=listed,
        total=len(ids),
        cost=sum((row.cost for row in spent.values()), 0.0),
        estimate=sum(row.estimate or 0 for row in spent.values()) or None,
    )


def _amount(row: UsageRow | None) -> float:
    return row.cost + (row.estimate or 0) if row else 0


def _work(
    index: Database, session: Session, family: list[str], span: Filters, spent: UsageRow | None
) -> Work:
    """Collect the work of a session. `family` has its id and those of its subagents."""
    in_span = conditions.in_span(span, "time").sql
    number = index.value("SELECT number FROM sessions WHERE id = ?", (session.id,))
    members = conditions.for_session_column(conditions.is_in("s.id", family))
    prompts = index.rows(
        f"""SELECT text FROM prompts
        WHERE session = ? AND {in_span} AND part_id IS NULL AND NOT (copied OR reverted)
        ORDER BY time""",
        (number,),
    )
    asked = [
        cut_between_words(stored_text.decode(text), _PROMPT_LENGTH) for (text,) in prompts if text
    ]
    if not prompts and span.since is not None:  # The turn began before the span.
        earlier = SessionPrompts(index, number).answered_at(span.since)
        asked = [earlier] if earlier else []
    said = index.value(
        f"SELECT text FROM last_replies WHERE session = ? AND {in_span} ORDER BY time DESC LIMIT 1",
        (number,),
    )
    commits = index.rows(
        f"SELECT subject FROM commits WHERE {members.sql} AND {in_span} ORDER BY time, rowid",
        members.values,
    )
    last_active = index.value(
        f"""SELECT max(first + value) FROM activity, json_each(offsets)
        WHERE session = ? AND {conditions.in_span(span, "first + value").sql}""",
        (number,),
    )
    return Work(
        last_active=datetime_or_none(last_active) or session.updated,
        turns=len(prompts),
        asked=tuple(asked),
        said=said or "",
        files=_changed_files(index, members, span, session.directory),
        commits=tuple(subject for (subject,) in commits),
        cost=spent.cost if spent else 0.0,
        estimate=spent.estimate if spent else None,
    )


def _changed_files(
    index: Database, members: Condition, span: Filters, directory: str
) -> tuple[ChangedFile, ...]:
    """Add up the changes to each file by the sessions that `members` selects."""
    where = conditions.all_of(members, conditions.overlaps(span, "oldest", "newest"))
    sql = (
        f"SELECT oldest, actions, commands FROM file_actions WHERE {where.sql} AND actions NOT NULL"
    )
    added: Counter[str] = Counter()
    removed: Counter[str] = Counter()
    spellings = paths.Spellings()
    overwritten = set()
    sizes: Counter[str] = Counter()
    for oldest, actions, commands in index.rows(sql, where.values):
        for action in decode_actions(oldest, actions):
            is_own_change = action.action != "read" and not (action.reverted or action.copied)
            if not (is_own_change and span.covers(action.time)):
                continue
            if action.command and _SWAPS_FILES.search(decode_command(action, commands)):
                continue
            path = spellings.of(action.path)
            sizes[path] += action.added + action.removed
            if action.overwrote:
                overwritten.add(path)
            else:
                added[path] += action.added
                removed[path] += action.removed
    return tuple(
        ChangedFile(
            path=paths.relative(path, directory),
            added=added[path],
            removed=removed[path],
            overwritten=path in overwritten,
        )
        for path in sorted(sizes, key=lambda path: (-sizes[path], path))
    )
