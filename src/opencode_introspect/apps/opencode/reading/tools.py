"""Convert a tool call of any OpenCode generation to a `Part`."""

from opencode_introspect.apps.opencode.reading.file_actions import ARGUMENTS_IN_DIFF, file_actions
from opencode_introspect.apps.opencode.reading.neutral_terms import (
    BEFORE_FEEDBACK,
    LINE_LABEL,
    READ_ONLY_AGENTS,
    REFUSAL_TYPE,
    REFUSALS,
    TOOL_KINDS,
)
from opencode_introspect.apps.opencode.reading.questions import read_questions
from opencode_introspect.apps.tool_fields import todos_in
from opencode_introspect.model import paths
from opencode_introspect.model.session import FileAction, Part, Question
from opencode_introspect.model.times import datetime_or_epoch
from opencode_introspect.support.json_values import (
    Json,
    integer,
    label,
    number,
    obj,
    text,
    unknown_fields,
)

# The first of these arguments that a call has says what the call is about.
_SUBJECT_ARGUMENTS = "pattern url query description name id path filePath code".split()
_KNOWN_METADATA = frozenset(
    """output exit truncated outputPath preview loaded display diagnostics diff filediff files
    filepath exists results matches count todos sessionId sessionID parentSessionId model summary
    description status content uri name encoding mime operation target resource existed
    title time""".split()
)


def tool_part(
    part_id: str,
    tool: str,
    state: Json,
    *,
    metadata: Json,
    output: str | None,
    error: str | None,
    started: object,
    ended: object,
    spilled: str | None,
    directory: str,
    extra: Json | None,
) -> Part:
    """Build the part for a call of `tool`.

    `state` has the status and the input. The generations store the rest in different places, so
    their readers pass it in.
    """
    kind = TOOL_KINDS.get(tool, "other")
    arguments = obj(state.get("input"))
    status = label(state.get("status"))
    has_touched_files = kind in ("read", "edit") and status == "completed"

    command = child_id = todos = None
    files: tuple[FileAction, ...] = ()
    questions: tuple[Question, ...] = ()
    repeated_arguments: tuple[str, ...] = ()
    if kind == "shell":
        command = text(arguments.get("command"))
    elif has_touched_files:
        files = tuple(file_actions(tool, arguments, metadata, directory))
        if any(file.diff for file in files):
            repeated_arguments = tuple(name for name in ARGUMENTS_IN_DIFF if name in arguments)
    elif kind == "todo" and status != "error":
        todos = todos_in(arguments)
        repeated_arguments = ("todos",) if todos else ()
    elif kind == "question":
        questions = read_questions(arguments, metadata, output)
        metadata = {name: value for name, value in metadata.items() if name != "answers"}
    elif kind == "subagent":
        child_id = label(metadata.get("sessionId") or metadata.get("sessionID"))
    if unknown_metadata := unknown_fields(metadata, _KNOWN_METADATA):
        extra = (extra or {}) | {"metadata": unknown_metadata}

    refused, feedback = False, ""
    if error or "error" in state:
        refused, feedback = _refusal(error or "", label(obj(state.get("error")).get("type")))
    start, end = number(started), number(ended)
    cleared = integer(obj(state.get("time")).get("compacted"))
    return Part(
        id=part_id,
        type="tool",
        tool=tool,
        tool_kind=kind,
        input=state.get("input"),
        output=error if output is None else output,
        status="pending" if status == "streaming" else status,
        exit_code=integer(metadata.get("exit")),
        error=error,
        spilled=spilled,
        command=command,
        folder=label(arguments.get("workdir")),
        subject=command or _subject(arguments, files, directory),
        seconds=(end - start) / 1000 if end >= start > 0 else None,
        files=files,
        files_unknown=has_touched_files and not files,
        todos=todos,
        questions=questions,
        child_id=child_id,
        read_only=kind == "subagent"
        and (arguments.get("subagent_type") or arguments.get("agent")) in READ_ONLY_AGENTS,
        line_label=LINE_LABEL if kind == "read" else None,
        repeated_arguments=repeated_arguments,
        extra=extra,
        refused=refused,
        feedback=feedback.strip() or None,
        cleared=datetime_or_epoch(cleared) if cleared else None,
    )


def _refusal(error: str, error_type: str | None) -> tuple[bool, str]:
    """Tell whether a call's error is a refusal, and return what the user typed with it."""
    if error.removeprefix("Error: ").startswith(REFUSALS):
        return True, error.partition(BEFORE_FEEDBACK)[2]
    return (True, error) if error_type == REFUSAL_TYPE else (False, "")


def _subject(arguments: Json, files: tuple[FileAction, ...], directory: str) -> str | None:
    """Say what a call is about: its files, or else its most informative argument."""
    if files:
        return ", ".join([paths.relative(file.path, directory) for file in files])
    for name in _SUBJECT_ARGUMENTS:
        if value := text(arguments.get(name)):
            return paths.relative(value, directory) if name in ("path", "filePath") else value
    return None
