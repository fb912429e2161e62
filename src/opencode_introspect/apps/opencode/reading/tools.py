"""What a tool call did, in the vocabulary of any generation."""

from collections.abc import Iterator
from typing import Any

from opencode_introspect.apps.opencode.reading import questions
from opencode_introspect.apps.opencode.reading.neutral_terms import TOOL_KINDS
from opencode_introspect.apps.opencode.values import (
    Json,
    integer,
    label,
    number,
    obj,
    objects,
    text,
)
from opencode_introspect.model import paths
from opencode_introspect.model.session import Action, FileAction, Part, Question, Todo

_PATCHERS = ("apply_patch", "patch")
_ARGUMENTS_IN_DIFF = ("content", "oldString", "newString", "patchText", "edits")
_SUBJECTS = ("pattern", "url", "query", "description", "name", "id", "path", "filePath", "code")
_PATCH_HEADERS: dict[str, Action] = {
    "*** Add File:": "write",
    "*** Update File:": "edit",
    "*** Delete File:": "delete",
}
_MOVE_HEADER = "*** Move to:"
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
    span: tuple[object, object],
    spilled: str | None,
    directory: str,
    extra: Json | None,
) -> Part:
    """`state` gives the status and input; the rest differs by generation and comes apart."""
    given = state.get("input")
    arguments = obj(given)
    status = label(state.get("status"))
    kind = TOOL_KINDS.get(tool, "other")
    command = text(arguments.get("command")) if kind == "shell" else None
    files: tuple[FileAction, ...] = ()
    if kind in ("read", "edit") and status == "completed":
        files = tuple(_file_actions(tool, arguments, metadata, directory))
    start, end = number(span[0]), number(span[1])
    todos = None
    if kind == "todo" and status != "error":
        listed = objects(arguments.get("todos"))
        todos = tuple(Todo(str(t.get("content", "")), str(t.get("status", ""))) for t in listed)
    asked: tuple[Question, ...] = ()
    if kind == "question":
        asked = questions.questions(arguments, metadata, output)
        metadata = {name: value for name, value in metadata.items() if name != "answers"}
    if not metadata.keys() <= _KNOWN_METADATA:
        rest = {name: value for name, value in metadata.items() if name not in _KNOWN_METADATA}
        extra = (extra or {}) | {"metadata": rest}
    child = metadata.get("sessionId") or metadata.get("sessionID")
    return Part(
        part_id,
        "tool",
        None,
        False,
        tool,
        given,
        error if output is None else output,
        "pending" if status == "streaming" else status,
        integer(metadata.get("exit")),
        error,
        spilled,
        command,
        command or _subject(arguments, files, directory),
        (end - start) / 1000 if end >= start > 0 else None,
        files,
        todos,
        label(child) if kind == "subagent" else None,
        files_unknown=status == "completed" and not files and kind in ("read", "edit"),
        extra=extra,
        questions=asked,
        tool_kind=kind,
        folder=label(arguments.get("workdir")),
        repeated_arguments=_repeated_arguments(arguments, files, todos),
    )


def _repeated_arguments(
    arguments: Json, files: tuple[FileAction, ...], todos: tuple[Todo, ...] | None
) -> tuple[str, ...]:
    """Return the names of the arguments that the call's diffs or todo list already show."""
    if todos:
        return ("todos",)
    if any(file.diff for file in files):
        return tuple(name for name in _ARGUMENTS_IN_DIFF if name in arguments)
    return ()


def _subject(arguments: Json, files: tuple[FileAction, ...], directory: str) -> str | None:
    if files:
        return ", ".join([paths.relative(file.path, directory) for file in files])
    for name in _SUBJECTS:
        if value := text(arguments.get(name)):
            return paths.relative(value, directory) if name in ("path", "filePath") else value
    return None


def _file_actions(
    tool: str, arguments: Json, metadata: Json, directory: str
) -> Iterator[FileAction]:
    if tool in _PATCHERS:
        yield from _patched(text(arguments.get("patchText")) or "", metadata, directory)
        return
    named = label(arguments.get("filePath") or arguments.get("path") or arguments.get("file_path"))
    if not named:
        return
    path = paths.resolve(named, directory)
    if tool == "read":
        yield FileAction(path, "read")
    elif tool == "write":
        yield _changed(path, "write", _marked("+", arguments.get("content")))
    else:
        reports = objects(metadata.get("results")) or objects(metadata.get("files")) or [metadata]
        diff = "\n".join(filter(None, map(_recorded_diff, reports)))
        if not diff:
            edits = objects(arguments.get("edits")) or [arguments]
            sides = ((("-", e.get("oldString")), ("+", e.get("newString"))) for e in edits)
            diff = "\n".join(filter(None, (_marked(*side) for pair in sides for side in pair)))
        yield _changed(path, "edit", diff)


def _patched(patch: str, metadata: Json, directory: str) -> Iterator[FileAction]:
    """The files of a patch, with the diffs that OpenCode recorded where it did."""

    def resolved(name: object) -> str:
        return paths.resolve((label(name) or "").strip(), directory)

    reports = {
        resolved(report.get("filePath") or report.get("file")): report
        for report in objects(metadata.get("files"))
    }
    sections: list[tuple[str, Action, list[str]]] = []
    for line in patch.splitlines():
        header = line[: line.find(":") + 1]
        if header in _PATCH_HEADERS:
            sections.append((resolved(line[len(header) :]), _PATCH_HEADERS[header], []))
        elif sections and (header == _MOVE_HEADER or not line.startswith("*** ")):
            sections[-1][2].append(line)
    if not sections:
        actions: dict[Any, Action] = {"add": "write", "added": "write"}
        actions |= {"delete": "delete", "deleted": "delete"}
        for path, report in reports.items():
            sections.append(
                (path, actions.get(text(report.get("type") or report.get("status")), "edit"), [])
            )
    for path, action, lines in sections:
        moved = bool(lines) and lines[0].startswith(_MOVE_HEADER)
        target = resolved(lines[0][len(_MOVE_HEADER) :]) if moved else path
        report = reports.get(path) or reports.get(target, {})
        if moved:
            yield FileAction(path, "delete")
        diff = _recorded_diff(report) or "\n".join(lines[moved:])
        yield _changed(target, "write" if moved else action, diff)


def _recorded_diff(report: Json) -> str | None:
    return text(
        report.get("diff") or report.get("patch") or obj(report.get("filediff")).get("patch")
    )


def _marked(sign: str, content: object) -> str:
    body = (text(content) or "").removesuffix("\n")
    return sign + body.replace("\n", f"\n{sign}") if body else ""


def _changed(path: str, action: Action, diff: str) -> FileAction:
    """Drop a unified diff's file header, and count its lines."""
    if diff.startswith(("Index: ", "diff --git ", "--- ", "====")):
        header = diff.find("\n+++ ")
        if header >= 0:
            diff = diff[header + 1 :].partition("\n")[2]
    lines = f"\n{diff}"
    # Several edits of one file come as several diffs, each with a header.
    headers = lines.count("\nIndex: ")
    return FileAction(
        path, action, diff, lines.count("\n+") - headers, lines.count("\n-") - headers
    )
