"""Find the exported sessions in a file, among whatever else a shell wrote there."""

import json
import os
import re
from collections.abc import Iterator

from opencode_introspect.apps.record_files import size_problem
from opencode_introspect.errors import SourceError
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.json_values import Json, label, obj, objects

# A JSON object, or an array of them. It starts a line, or directly follows the banner
# `Exporting session: ses_…`.
_JSON_START = r'(?m)(?:^[ \t\ufeff]*|ses_\w+)(?P<array>\[\s*)?(?P<object>\{)\s*"'


class NotAnExportError(SourceError):
    """The file is readable, but it is not an export."""


def read_text(path: str) -> str:
    """Read a file in one of the encodings that JSON allows. PowerShell writes UTF-16."""
    name = tilde(path)
    try:
        if problem := size_problem(name, os.path.getsize(path)):
            raise SourceError(problem)
        with open(path, "rb") as file:
            content = file.read()
        return content.decode(json.detect_encoding(content), "surrogatepass")
    except OSError as error:
        raise SourceError(f"Cannot read {name}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        error_type = SourceError if b'"info"' in content[:4096] else NotAnExportError
        raise error_type(
            f"{name} is not UTF-8 or UTF-16 text (byte {error.start}). If it is an export, "
            "save it as UTF-8 or export the session again."
        ) from error


def find_exports(content: str, file_name: str) -> Iterator[Json]:
    """Yield each export in a file's text. Raise `NotAnExportError` if there is none."""
    json_start = re.compile(_JSON_START)
    position = 0
    found_any = False
    while match := json_start.search(content, position):
        start = match.start("array" if match["array"] else "object")
        try:
            value, position = json.JSONDecoder().raw_decode(content, start)
        except ValueError as error:
            error_type = SourceError if '"info"' in content[position:] else NotAnExportError
            raise error_type(
                f"{file_name} is cut off or is not valid JSON ({error}). Export the session again, "
                "into a file and not a pipe: OpenCode can exit before a pipe drains."
            ) from error
        for export in exports_among(value if isinstance(value, list) else [value]):
            found_any = True
            yield export
    if not found_any:
        raise NotAnExportError(
            f"{file_name} is neither an OpenCode database nor an export, which is a JSON object "
            "with `info` and `messages`. Make one with: opencode export SESSION_ID > session.json\n"
            "Nor is it a Claude Code transcript, which is JSON lines or an array of records."
        )


def exports_among(values: object) -> list[Json]:
    """Return the items of a JSON array that have a session's id and a list of messages."""
    return [
        value
        for value in objects(values)
        if label(obj(value.get("info")).get("id")) and type(value.get("messages")) is list
    ]


def is_v2(export: Json) -> bool:
    """Return whether an export has the format of OpenCode 2.x."""
    messages = objects(export["messages"])
    return "location" in export["info"] or any("type" in message for message in messages)
