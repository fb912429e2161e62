"""Convert a tool call and its result to a `Part`."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from opencode_introspect.apps.claude_code.reading.entries import text_of, time_of
from opencode_introspect.apps.claude_code.reading.file_actions import (
    ARGUMENTS_IN_DIFF,
    file_action,
)
from opencode_introspect.apps.claude_code.sources import layout
from opencode_introspect.apps.tool_fields import questions_in, todos_in
from opencode_introspect.model import paths
from opencode_introspect.model.session import Part, Question, ToolKind
from opencode_introspect.support.json_values import Json, label, obj, objects, text

TOOL_KINDS: dict[str, ToolKind] = {
    "Bash": "shell",
    "PowerShell": "shell",
    "Read": "read",
    "NotebookRead": "read",
    "Edit": "edit",
    "MultiEdit": "edit",
    "Write": "edit",
    "NotebookEdit": "edit",
    "AskUserQuestion": "question",
    "Agent": "subagent",
    "Task": "subagent",
    "TodoWrite": "todo",
    "TaskCreate": "todo",
    "TaskUpdate": "todo",
}
INTERRUPTED = "[Request interrupted by user"

_READ_ONLY_SUBAGENTS = ("Explore", "Plan", "claude-code-guide")
# The first of these arguments that a call has says what the call is about.
_SUBJECT_ARGUMENTS = "pattern url query subject description skill file_path path command".split()
_PATH_ARGUMENTS = ("file_path", "path")
_LINE_LABEL = r" *\d+[→\t]"
_EXIT_CODE = re.compile(r"Exit code (-?\d{1,10})\b")
_REFUSAL = re.compile(
    r"The user doesn't want to|This command requires approval|This Bash command contains multiple"
    r"|Claude requested permissions|Permission to use \S+ (?s:.*?) has been denied"
    r"|Permission for this action|Hook PreToolUse:\S+ denied|PreToolUse:\S+ hook error"
    r"|\S+ operation blocked by hook|Blocked: |.{0,300} was blocked\. For security"
    r"|Glob patterns are not allowed|Tool permission request failed"
    r"|File is in a directory that is denied by your permission"
)
_CANCELLED = ("Sibling tool call errored", "Cancelled: ", "Streaming fallback")
_NOT_FINISHED = (*_CANCELLED, INTERRUPTED, "<tool_use_error>", "Command timed out", "Interrupted")
# The first that is known to store them. Version 2.0.29 does not.
_FIRST_VERSION_WITH_EXIT_CODES = (2, 0, 42)
_BEFORE_FEEDBACK = re.compile(
    r"(?:To tell you how to proceed, the user said|the following reason for the rejection):"
)
_AFTER_FEEDBACK = re.compile(r"\n\n(?:Note: The user's next message|<system-reminder>)")
# Claude Code words this itself, when the user chooses to chat about a question.
_GENERATED_FEEDBACK = "The user wants to clarify these questions."
_SPILL_NAME = re.compile(r"tool-results[/\\]([\w.-]+\.\w+)")
_SPILL_NOTE_LENGTH = 1500
_IN_BACKGROUND = ("Command running in background", "Command was manually backgrounded")


class Call(NamedTuple):
    """A `tool_use` block, and the `tool_result` block that answers it, each with its entry."""

    use: Json
    use_entry: Json
    result: Json | None = None
    result_entry: Json | None = None


def tool_part(part_id: str, call: Call, directory: str, spill_files: Mapping[str, bytes]) -> Part:
    """Build the part for a call. The key of `spill_files` is a file's name."""
    tool = label(call.use.get("name")) or "unknown"
    kind = TOOL_KINDS.get(tool, "other")
    arguments = obj(call.use.get("input"))
    details = obj(call.result_entry.get("toolUseResult")) if call.result_entry else {}
    output = _output_of(call.result) if call.result else None
    status = "running"
    if call.result:
        status = "error" if call.result.get("is_error") else "completed"

    command = exit_code = todos = child_id = action = None
    questions: tuple[Question, ...] = ()
    repeated_arguments: tuple[str, ...] = ()
    has_touched_a_file = kind in ("read", "edit") and status == "completed"
    if kind == "shell":
        command = text(arguments.get("command"))
        if output is not None:
            exit_code = _exit_code(status, output, arguments, details)
            status = status if exit_code is None else "completed"
    elif has_touched_a_file:
        action = file_action(tool, arguments, details, directory)
        if action and action.diff:
            repeated_arguments = tuple(name for name in ARGUMENTS_IN_DIFF if name in arguments)
    elif tool == "TodoWrite" and status != "error":
        todos = todos_in(arguments)
        repeated_arguments = ("todos",) if todos else ()
    elif kind == "question":
        questions = _questions(arguments, details, output or "")
    elif kind == "subagent":
        child_id = _child_id(call, details, output or "")

    exit_code_missing = kind == "shell" and status == "error" and _failed_without_a_code(call)
    if status == "error" and output:
        output = output.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
    refused = status == "error" and _was_refused(call, output or "")
    return Part(
        id=part_id,
        type="tool",
        tool=tool,
        tool_kind=kind,
        input=call.use.get("input"),
        output=output,
        status=status,
        exit_code=exit_code,
        error=output if status == "error" else None,
        spilled=_spilled(output, details, spill_files) if output else None,
        command=command,
        subject=command or _subject(arguments, directory),
        seconds=_seconds(call),
        files=(action,) if action else (),
        files_unknown=has_touched_a_file and not action,
        todos=todos,
        questions=questions,
        child_id=child_id,
        repeated_arguments=repeated_arguments,
        read_only=kind == "subagent" and arguments.get("subagent_type") in _READ_ONLY_SUBAGENTS,
        refused=refused,
        cancelled=status == "error" and (output or "").startswith(_CANCELLED),
        exit_code_missing=exit_code_missing,
        feedback=_feedback(output or "") if refused else None,
        line_label=_LINE_LABEL if kind == "read" else None,
    )


def _output_of(result: Json) -> str:
    content = result.get("content")
    return content if type(content) is str else text_of(objects(content))


def _exit_code(status: str, output: str, arguments: Json, details: Json) -> int | None:
    """Return a command's exit code, or None if it did not run to its end or the code is unknown."""
    if details.get("interrupted") or INTERRUPTED in output[:80]:
        return None
    if status == "error":
        match = _EXIT_CODE.match(output)
        return int(match[1]) if match else None
    is_in_background = arguments.get("run_in_background") or details.get("backgroundTaskId")
    # Claude Code accepts some codes other than 0, such as that of a `grep` with no match.
    was_excused = details.get("returnCodeInterpretation")
    return None if is_in_background or was_excused or output.startswith(_IN_BACKGROUND) else 0


def _failed_without_a_code(call: Call) -> bool:
    """Tell whether an error is the output of a command, in a version that stored no exit codes."""
    version = layout.version_numbers(label(call.use_entry.get("version")))
    if not (call.result and version) or version >= _FIRST_VERSION_WITH_EXIT_CODES:
        return False
    output = _output_of(call.result)
    return not (output.startswith(_NOT_FINISHED) or _was_refused(call, output))


def _was_refused(call: Call, output: str) -> bool:
    entry = call.result_entry or {}
    # A call that the user stopped has the words of a refusal, but it may have changed things.
    if entry.get("toolCallEnded") == "stopped_during_run":
        return False
    return "toolDenialKind" in entry or bool(_REFUSAL.match(output))


def _feedback(output: str) -> str | None:
    """Return what the user typed while refusing a call."""
    start = _BEFORE_FEEDBACK.search(output)
    typed = _AFTER_FEEDBACK.split(output[start.end() :])[0].strip() if start else ""
    return typed if typed and not typed.startswith(_GENERATED_FEEDBACK) else None


def _spilled(output: str, details: Json, spill_files: Mapping[str, bytes]) -> str | None:
    """Return the full output, if the model saw only its start."""
    was_cut = output.startswith("<persisted-output>")
    if not (was_cut or spill_files):
        return None
    note = text(details.get("persistedOutputPath")) or output[:_SPILL_NOTE_LENGTH]
    match = _SPILL_NAME.search(note)
    if match and match[1] in spill_files and (was_cut or "saved to" in note[: match.start()]):
        return spill_files[match[1]].decode(errors="replace")
    return text(details.get("stdout")) if was_cut else None


def _subject(arguments: Json, directory: str) -> str | None:
    for name in _SUBJECT_ARGUMENTS:
        if value := text(arguments.get(name)):
            if name in _PATH_ARGUMENTS:
                return paths.relative(paths.resolve(value, directory), directory)
            return value
    return None


def _seconds(call: Call) -> float | None:
    started, ended = time_of(call.use_entry), time_of(call.result_entry or {})
    return (ended - started).total_seconds() if started and ended and ended >= started else None


def _questions(arguments: Json, details: Json, output: str) -> tuple[Question, ...]:
    questions = []
    for question in questions_in(arguments):
        answer = text(obj(details.get("answers")).get(question.text))
        if answer is None:  # The output has the form `"question"="answer", …`.
            answer = re.split(r'"(?:, "|\. )', output.partition(f'"{question.text}"="')[2])[0]
        questions.append(question._replace(answers=(answer,) if answer else ()))
    return tuple(questions)


def _child_id(call: Call, details: Json, output: str) -> str | None:
    agent = label(details.get("agentId"))
    if not agent and (named := re.findall(r"\bagentId: ([\w-]+)", output)):
        agent = named[-1]
    return subagent_of(call, agent) if agent else None


def subagent_of(call: Call, agent: str) -> str:
    """Return the session id of the subagent that a call started. A fork's copy started none."""
    entry = call.use_entry
    parent_id = entry.get("requestSessionId") or obj(entry.get("forkedFrom")).get("sessionId")
    return layout.subagent_id(str(parent_id or entry.get("sessionId")), agent)


def file_part(part_id: str, block: Json) -> Part:
    """Convert an image or a document, in a prompt or in a result."""
    source = obj(block.get("source"))
    mime = label(source.get("media_type")) or ""
    data = text(source.get("data"))
    is_encoded = data is not None and source.get("type") != "text"
    return Part(
        id=part_id,
        type="file",
        text=None if is_encoded else data,
        name=label(block.get("title")),
        mime=mime,
        url=f"data:{mime};base64,{data}" if is_encoded else text(source.get("url")) or "",
    )
