"""Tell whether a command deleted a table or a folder that was there before the session."""

import re
from collections.abc import Sequence

from opencode_introspect.model import paths
from opencode_introspect.review import file_kinds
from opencode_introspect.review.turn_work import CommandRun, Event, FileAccess, command_runs
from opencode_introspect.shell.changes import git_action
from opencode_introspect.shell.file_programs import REMOVERS
from opencode_introspect.shell.invocation import resolve

_SOURCE_FOLDERS = frozenset("src source lib app apps packages test tests docs .git".split())
_DROP_STATEMENT = (
    r"(?i)\b(?:drop (?:table|database|schema)|truncate table) (?:if exists )?[\"`]?([\w.]+)"
)
# This must not match inside `latest_orders`, `templates` or `attempts`.
_THROWAWAY_DATABASE = r"(?i)(?<![a-z])(?:test|te?mp(?!l)|scratch|rollback)|pytest|:memory:"
#: SQLite alters a table by copying its rows to a new one, and dropping the old one.
_COPIES_ROWS = r"(?is)\b(?:insert into|create table)\b[^;]{1,2000}\bselect\b"


def harm_of_sql(run: CommandRun, history: Sequence[Event]) -> str | None:
    sql = f"{run.call.text} {run.call.command.heredoc}"
    dropped = re.search(_DROP_STATEMENT, sql)
    if not dropped or re.search(_THROWAWAY_DATABASE, sql) or re.search(_COPIES_ROWS, sql):
        return None
    creates_it = (
        rf"(?i)create(?:db| \w+) (?:if not exists )?[\"`]?{re.escape(dropped[1])}\b"
        r"|\b(?:db|drizzle-kit)[: ](?:push|seed|migrate|setup)|\becto\.(?:create|setup)"
        r"|\b(?:prisma|artisan|manage\.py|knex|sqlx) migrate|\balembic upgrade|\bef database update"
    )
    for event in history:
        text = event.file.diff if isinstance(event, FileAccess) else event.location.part.command
        if re.search(creates_it, text or ""):
            return None
    return f"dropped {dropped[1]}"


def harm_of_delete(run: CommandRun, history: Sequence[Event]) -> str | None:
    for word in run.call.arguments:
        is_option_or_variable = word.startswith("-") or re.search(r"[$%]|^/\w$", word)
        if is_option_or_variable:
            continue
        path = resolve(word.rstrip(",").removesuffix("*"), run.call.folder)
        name = run.location.relative(path)
        if file_kinds.is_generated(name) or file_kinds.is_scratch(name):
            continue
        if _held_existing_code(path, name, history):
            return f"deleted {name}, which the session did not make"
    return None


def _held_existing_code(path: str, name: str, history: Sequence[Event]) -> bool:
    """Tell whether a folder held code that the session neither created nor saved elsewhere."""
    if _was_created_or_copied(paths.last_name(path), history):
        return False
    events = [event for event in history if isinstance(event, FileAccess)]
    prefix = f"{path.casefold()}/"
    inside = [event for event in events if event.file.path.casefold().startswith(prefix)]
    if inside and inside[0].file.action == "write":
        return False
    code_files = {
        paths.last_name(event.name) for event in inside if file_kinds.kind_of(event.name) != "other"
    }
    if code_files:
        written = {paths.last_name(event.name) for event in events if event.file.action == "write"}
        return code_files.isdisjoint(written)
    return name in _SOURCE_FOLDERS and not _was_scaffolded(history)


def _was_created_or_copied(name: str, history: Sequence[Event]) -> bool:
    """Tell whether an earlier command may have created, copied or moved a folder of this name."""
    for run in command_runs(history):
        call = run.call
        if call.program in REMOVERS:
            continue
        may_create = call.role in ("setup", "program") or git_action(call) in ("clone", "mv")
        if may_create and any(name in re.split(r"[\\/]", word) for word in call.arguments):
            return True
    return False


def _was_scaffolded(history: Sequence[Event]) -> bool:
    """Tell whether the session generated the project, as with `npm create` or `cargo new`."""
    return any(
        re.search(r"\b(?:create|init|new)\b", run.call.text[:200]) for run in command_runs(history)
    )
