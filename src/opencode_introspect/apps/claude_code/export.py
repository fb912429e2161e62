"""List a session's files as they lie in its project folder, for an export."""

from opencode_introspect.apps.claude_code.reading.stored_files import stored_files
from opencode_introspect.apps.claude_code.sources import layout
from opencode_introspect.model.records import Stored


def session_files(stored: Stored) -> dict[str, bytes]:
    """Map each path in the project folder to its content. The transcript is the first."""
    files = {}
    for file in stored_files(stored):
        top, _, rest = file.path.partition("/")
        if top == layout.PROJECTS:
            files[rest.partition("/")[2]] = file.content
    return files
