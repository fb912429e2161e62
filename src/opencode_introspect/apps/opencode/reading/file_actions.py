"""Work out which files a tool call read or changed, and the diff of each change."""

from collections.abc import Iterator
from typing import NamedTuple

from opencode_introspect.apps.tool_fields import diff_lines, file_change
from opencode_introspect.model import paths
from opencode_introspect.model.session import Action, FileAction
from opencode_introspect.support.json_values import Json, label, obj, objects, text

#: The arguments whose text the diffs repeat.
ARGUMENTS_IN_DIFF = ("content", "oldString", "newString", "patchText", "edits")

_PATCH_TOOLS = ("apply_patch", "patch")
_PATCH_HEADERS: dict[str, Action] = {
    "*** Add File:": "write",
    "*** Update File:": "edit",
    "*** Delete File:": "delete",
}
_MOVE_HEADER = "*** Move to:"
#: The key is the `type` or `status` of a patched file. Any other value means an edit.
_RECORDED_ACTIONS: dict[str | None, Action] = {
    "add": "write",
    "added": "write",
    "delete": "delete",
    "deleted": "delete",
}


class _PatchSection(NamedTuple):
    """The piece of a patch that is about one file."""

    path: str
    action: Action
    lines: list[str]


def file_actions(
    tool: str, arguments: Json, metadata: Json, directory: str
) -> Iterator[FileAction]:
    """Yield what a successful call of a tool that reads or edits did to each file."""
    if tool in _PATCH_TOOLS:
        yield from _patch_actions(text(arguments.get("patchText")) or "", metadata, directory)
        return
    name = label(arguments.get("filePath") or arguments.get("path") or arguments.get("file_path"))
    if not name:
        return
    path = paths.resolve(name, directory)
    if tool == "read":
        yield FileAction(path, "read")
    elif tool == "write":
        change = _change(path, "write", diff_lines("+", arguments.get("content")))
        yield change._replace(overwrote=bool(metadata.get("exists") or metadata.get("existed")))
    else:
        yield _change(path, "edit", _edit_diff(arguments, metadata))


def _edit_diff(arguments: Json, metadata: Json) -> str:
    """Return the diff that OpenCode recorded for an edit, or else make one from the arguments."""
    reports = objects(metadata.get("results")) or objects(metadata.get("files")) or [metadata]
    diffs = list(map(_recorded_diff, reports))
    if not any(diffs):
        for edit in objects(arguments.get("edits")) or [arguments]:
            diffs.append(diff_lines("-", edit.get("oldString")))
            diffs.append(diff_lines("+", edit.get("newString")))
    return "\n".join(filter(None, diffs))


def _patch_actions(patch: str, metadata: Json, directory: str) -> Iterator[FileAction]:
    """Yield the files of a patch. Prefer the diff that OpenCode recorded to the patch's text."""
    reports = {
        _resolve(report.get("filePath") or report.get("file"), directory): report
        for report in objects(metadata.get("files"))
    }
    sections = _patch_sections(patch, directory)
    if not sections:
        for path, report in reports.items():
            recorded = text(report.get("type") or report.get("status"))
            sections.append(_PatchSection(path, _RECORDED_ACTIONS.get(recorded, "edit"), []))
    for path, action, lines in sections:
        new_path = path
        if lines and lines[0].startswith(_MOVE_HEADER):
            yield FileAction(path, "delete")
            new_path = _resolve(lines[0].removeprefix(_MOVE_HEADER), directory)
            action = "write"
            lines = lines[1:]
        report = reports.get(path) or reports.get(new_path, {})
        yield _change(new_path, action, _recorded_diff(report) or "\n".join(lines))


def _patch_sections(patch: str, directory: str) -> list[_PatchSection]:
    sections = []
    for line in patch.splitlines():
        header = line[: line.find(":") + 1]
        if header in _PATCH_HEADERS:
            path = _resolve(line.removeprefix(header), directory)
            sections.append(_PatchSection(path, _PATCH_HEADERS[header], []))
        elif sections and (header == _MOVE_HEADER or not line.startswith("*** ")):
            sections[-1].lines.append(line)
    return sections


def _resolve(name: object, directory: str) -> str:
    return paths.resolve((label(name) or "").strip(), directory)


def _recorded_diff(report: Json) -> str | None:
    return text(
        report.get("diff") or report.get("patch") or obj(report.get("filediff")).get("patch")
    )


def _change(path: str, action: Action, diff: str) -> FileAction:
    """Describe a change, without the file header of its unified diff."""
    if diff.startswith(("Index: ", "diff --git ", "--- ", "====")):
        last_header_line = diff.find("\n+++ ")
        if last_header_line >= 0:
            diff = diff[last_header_line + 1 :].partition("\n")[2]
    return file_change(path, action, diff)
