"""Work out which file a tool call read or changed, and the diff of the change."""

from opencode_introspect.apps.claude_code.reading.entries import whole_number
from opencode_introspect.apps.tool_fields import diff_lines, file_change
from opencode_introspect.model import paths
from opencode_introspect.model.session import FileAction
from opencode_introspect.support.json_values import Json, label, objects

#: The arguments whose text the diff repeats.
ARGUMENTS_IN_DIFF = ("content", "old_string", "new_string", "edits", "new_source")


def file_action(tool: str, arguments: Json, details: Json, directory: str) -> FileAction | None:
    """Return what a successful call did. `details` is the `toolUseResult` of its result."""
    name = label(arguments.get("file_path") or arguments.get("notebook_path"))
    if not name:
        return None
    path = paths.resolve(name, directory)
    if tool.endswith("Read"):
        return FileAction(path, "read")
    diff = _recorded_diff(details) or _diff_from_arguments(arguments)
    return file_change(path, "write" if tool == "Write" else "edit", diff)


def _recorded_diff(details: Json) -> str:
    lines: list[str] = []
    for hunk in objects(details.get("structuredPatch")):
        old, new = _range(hunk, "old"), _range(hunk, "new")
        if isinstance(hunk.get("lines"), list):
            lines += [f"@@ -{old} +{new} @@", *map(str, hunk["lines"])]
    return "\n".join(lines)


def _range(hunk: Json, side: str) -> str:
    return ",".join(str(whole_number(hunk.get(side + name))) for name in ("Start", "Lines"))


def _diff_from_arguments(arguments: Json) -> str:
    diffs = []
    for edit in objects(arguments.get("edits")) or [arguments]:
        new = edit.get("new_string") or edit.get("content") or edit.get("new_source")
        diffs += [diff_lines("-", edit.get("old_string")), diff_lines("+", new)]
    return "\n".join(filter(None, diffs))
