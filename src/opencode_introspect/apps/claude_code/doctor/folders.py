"""Find the folder in which Claude Code lists a transcript."""

import os
from contextlib import suppress

from opencode_introspect.apps.claude_code.doctor.outline import Outline
from opencode_introspect.apps.claude_code.sources.layout import project_folder_name

# A longer name is cut, and ends with a hash that differs between Claude Code's builds.
_COMPARED_CHARACTERS = 200


def is_named_for(name: str, folder: str) -> bool:
    """Tell whether a name under `projects` is the one for a folder."""
    expected = project_folder_name(folder)
    return name[:_COMPARED_CHARACTERS].lower() == expected[:_COMPARED_CHARACTERS].lower()


def recorded_folder(outline: Outline, name: str) -> str:
    """Return the folder that a transcript says it belongs to. Prefer one that fits `name`."""
    recorded = [*filter(None, [outline.relocated]), *outline.folders]
    for folder in recorded:
        if is_named_for(name, folder):
            return folder
    return recorded[0] if recorded else ""


def existing_folder(name: str, start: str = "") -> str | None:
    """Find a folder that has this name under `projects`. The name cannot be simply decoded."""
    start = start or (f"{name[0]}:\\" if os.name == "nt" else "/")
    if is_named_for(name, start):
        return start
    with suppress(OSError):
        for child in sorted(os.listdir(start)):
            path = os.path.join(start, child)
            leads_there = f"{name}-".startswith(f"{project_folder_name(path)}-")
            if leads_there and os.path.isdir(path) and (found := existing_folder(name, path)):
                return found
    return None
