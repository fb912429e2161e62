"""Export a session as the files that its app wrote, byte for byte unless secrets are masked."""

import re
from collections.abc import Callable
from typing import Any

from opencode_introspect import apps
from opencode_introspect.model.records import Stored
from opencode_introspect.render.as_json import dumps
from opencode_introspect.support import jsonio
from opencode_introspect.workspace.workspace import Workspace

# An archive may come from anywhere, so a name from it must not lead out of the export's folder.
_PLAIN_PATH = re.compile(r"\w[\w.@-]*(/\w[\w.@-]*)*")


def stored_session(workspace: Workspace, session_id: str) -> Stored:
    """Return a session's records, and warn of any gap. An app's format has no way to mark one."""
    stored = workspace.stored(session_id)
    if stored.loss:
        workspace.reporter.warn(f"The export of {stored.id} lacks what damage to the archive took.")
    return stored


def read_files(workspace: Workspace, session_id: str) -> dict[str, bytes]:
    """Return a session's files by their paths in the export. The transcript is the first."""
    stored = stored_session(workspace, session_id)
    files = {}
    for path, content in apps.named(stored.app).session_files(stored).items():
        if _PLAIN_PATH.fullmatch(path):
            files[path] = content
        else:
            workspace.reporter.warn(f"Left out the file {path!r}, because of its name.")
    return files


def masked_file(path: str, content: bytes, mask: Callable[[Any], Any]) -> bytes:
    """Mask a file. A line of JSON is masked by its values. One with no secret stays as it is."""
    if not path.endswith((".jsonl", ".record", ".json")):
        text = content.decode(errors="replace")
        return content if (masked := mask(text)) == text else str(masked).encode()
    lines = content.split(b"\n")
    values = list(map(_parsed, lines))
    masked_lines = []
    for line, value, masked in zip(lines, values, mask(values), strict=True):
        if masked == value:
            masked_lines.append(line)
        elif isinstance(masked, str):
            masked_lines.append(masked.encode())
        else:
            masked_lines.append(dumps(masked).encode())
    return b"\n".join(masked_lines)


def _parsed(line: bytes) -> Any:
    """Return the object in a line, or else the line's text."""
    try:
        value = jsonio.loads(line)
    except (ValueError, RecursionError):
        value = None
    return value if isinstance(value, dict) else line.decode(errors="replace")
