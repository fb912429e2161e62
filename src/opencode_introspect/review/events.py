"""Turn a message's tool calls into events."""

import re
from collections.abc import Container, Iterator

from opencode_introspect.model import paths
from opencode_introspect.model.escapes import shown
from opencode_introspect.model.session import FileAction, Message, Move, Part, Session
from opencode_introspect.review.commands.outcomes import Verdict, verdicts
from opencode_introspect.review.file_kinds import kind_of
from opencode_introspect.review.turn_work import Event, FileTouch, PartPlace, Run, Unseen, is_change
from opencode_introspect.shell import attribution, changes, programs, runners
from opencode_introspect.shell.changes import ChangedPath
from opencode_introspect.shell.programs import Invocation

_RUNNING_TOOL = re.compile(
    r"terminal|pty|tmux|bash|shell|exec|(?:^|[_-])(?:run|test|eval|sql|lint|build|check)"
    r"|browser|playwright|puppeteer|chrome|devtools|navigate|screenshot|preview|diagnostics",
    re.IGNORECASE,
)
_DELEGATING_TOOL = re.compile(r"^(?:task|subagent)$|delegate|_agent$|background_(?:task|output)")
_LOCAL_PAGE = re.compile(r"(?:https?://)?(?:localhost|127\.|0\.0\.0\.0|\[::1\]|192\.168\.)|file:")
_SAVES_A_FILE = re.compile(
    r"write_text\(|writeFile(?:Sync)?\(|file_put_contents\(|File\.write\("
    r"|open\([^()]{1,200}, ?['\"]w"
)
_QUOTED_PATH = re.compile(r"""['"]([\w./\\:-]{1,300}\.\w{1,6})\\?['"]""")


def events_of(
    session: Session, message: Message, root: str, visible: Container[str], moves: tuple[Move, ...]
) -> Iterator[Event]:
    """`root` is the reviewed session's directory, and `visible` the subagents that can be read."""
    found: list[Event] = []
    for part in message.parts:
        if part.type == "tool":
            found += _tool_events(PartPlace(session, message, part, moves), root, visible)
    # What git brings into the work tree is not the agent's own work.
    if not any(isinstance(event, Run) and event.call.role != "look" for event in found):
        return iter(found)
    named = {
        event.file.path for event in found if isinstance(event, FileTouch) and is_change(event)
    }
    # The order within a step is not known, so these go first, where they cannot seem unchecked.
    unnamed = [
        _touch(PartPlace(session, message, part, moves), file, root, by_command=True)
        for part, file in attribution.in_snapshot(message, message.directory or session.directory)
        if file.path not in named
    ]
    return iter([*unnamed, *found])


def _touch(place: PartPlace, file: FileAction, root: str, *, by_command: bool = False) -> FileTouch:
    path = place.current(file.path)
    name = paths.relative(path, root)
    if name == path and paths.is_windows(root):  # Agents vary the case of Windows paths.
        prefix = paths.comparable(root).rstrip("/") + "/"
        name = name[len(prefix) :] if paths.comparable(name).startswith(prefix) else name
    return FileTouch(place, file, name, by_command)


def _tool_events(place: PartPlace, root: str, visible: Container[str]) -> Iterator[Event]:
    part, tool = place.part, place.part.tool or ""
    if part.command is not None:
        if part.status != "pending" and not _was_refused(part):
            yield from _command_events(place, part.command, root)
    elif part.files:
        yield from (_touch(place, file, root) for file in part.files)
    elif part.child_id or _DELEGATING_TOOL.search(tool):
        if part.child_id not in visible and (part.child_id or part.status != "error"):
            yield Unseen(place, is_subagent=True)
    elif part.status != "error" and (
        _RUNNING_TOOL.search(tool) or _LOCAL_PAGE.match(_argument(part, "url"))
    ):
        yield Unseen(place, is_subagent=False)
        if line := _argument(part, "command"):
            more = part.input.get("args")
            line = " ".join([line, *map(str, more)]) if isinstance(more, list) else line
            runs = (e for e in _command_events(place, line, root) if isinstance(e, Run))
            yield from (run._replace(verdict=run.verdict._replace(ended=True)) for run in runs)


def _was_refused(part: Part) -> bool:
    return part.status == "error" and not re.search("(?i)abort|interrupt|time", part.error or "")


def _argument(part: Part, name: str) -> str:
    value = part.input.get(name) if isinstance(part.input, dict) else None
    return value if isinstance(value, str) else ""


def folder_of(place: PartPlace) -> str:
    """Where a command starts."""
    directory = place.message.directory or place.session.directory
    return programs.resolve(place.part.workdir or "", directory)


def _command_events(place: PartPlace, line: str, root: str) -> Iterator[Event]:
    part, folder = place.part, folder_of(place)
    calls = programs.calls(line, folder, paths.is_windows(folder))
    calls = tuple(call._replace(role="chore") if _is_editor(call) else call for call in calls)
    output = shown(part.spilled or part.output or "")
    judged = verdicts(calls, output, part.exit_code)
    for n, call in enumerate(calls):
        if n in judged or not (call.is_check or call.role == "program"):
            yield Run(place, call, judged.get(n, Verdict()), output)
        if not part.exit_code or n < max(judged, default=0):
            for target in _files_changed(call):
                if target.is_literal:
                    is_whole = call.program == "cat" and not call.command.appends
                    fed = call.command.fed.split("\n") if is_whole else ()
                    diff = "\n".join(f"+{row}" for row in fed if row)
                    file = FileAction(target.path, target.action, diff)
                    yield _touch(place, file, root, by_command=True)


def _inline_script(call: Invocation) -> str:
    if call.program not in runners.INTERPRETERS:
        return ""
    is_inline = not runners.INLINE.isdisjoint(call.arguments[:2])
    return call.command.fed or (" ".join(call.arguments) if is_inline else "")


def _is_editor(call: Invocation) -> bool:
    """A one-off script that saves a file edits the code. It does not try it out."""
    script = _inline_script(call)
    return changes.edits_in_place(call) or bool(_SAVES_A_FILE.search(script) and _edited_by(script))


def _edited_by(script: str) -> list[str]:
    return [name for name in _QUOTED_PATH.findall(script) if kind_of(name) != "other"]


def _files_changed(call: Invocation) -> Iterator[ChangedPath]:
    """Leave out the logs of programs, and folders."""
    if call.program in ("cat", "echo", "printf"):
        yield from changes.redirected(call)
    elif named := list(changes.rewritten(call)):
        yield from (target for target in named if "." in paths.last_name(target.path)[1:])
    elif call.role == "chore":
        for name in _edited_by(_inline_script(call))[:1]:
            yield ChangedPath(programs.resolve(name, call.folder), "edit")
