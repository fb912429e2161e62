"""The MCP server's entry in OpenCode's and Claude Code's config files."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from opencode_introspect.install import host_paths
from opencode_introspect.install.changes import InstallChanges, read, verb
from opencode_introspect.install.hosts import has_claude_plugin
from opencode_introspect.install.jsonc import JsoncDocument

Keys = tuple[str, ...]

# OpenCode would add this line itself to a file that lacks it.
_NEW_FILE = '{\n  "$schema": "https://opencode.ai/config.json"\n}\n'


class _Host(NamedTuple):
    #: Files that the host merges.
    files: list[str]
    #: Where the entry may stand. A new one goes to the first.
    spots: tuple[Keys, ...]
    entry: dict[str, Any]


def _hosts(work: InstallChanges) -> tuple[_Host, _Host]:
    command, environment = work.launcher.command("mcp"), work.launcher.environment
    opencode: dict[str, Any] = {"type": "local", "command": command}
    claude: dict[str, Any] = {"type": "stdio", "command": command[0], "args": command[1:]}
    if environment:
        opencode["environment"] = claude["env"] = environment
    return (
        _Host(
            host_paths.opencode_configs(), (("mcp", "ocin"), ("mcp", "servers", "ocin")), opencode
        ),
        _Host([host_paths.claude_config()], (("mcpServers", "ocin"),), claude),
    )


@contextmanager
def _editing(work: InstallChanges, path: str) -> Iterator[None]:
    with work.attempting(path):
        try:
            yield
        except ValueError as error:
            cause = "it is not saved as UTF-8" if isinstance(error, UnicodeError) else error
            work.note("fail", path, f"It does not parse ({cause}), and is untouched.")


def _load(path: str) -> tuple[str | None, JsoncDocument]:
    """A file's text, if it exists, and its content. A blank file counts as an empty object."""
    if (data := read(path)) is None:
        return None, JsoncDocument(_NEW_FILE)
    text = data.decode()
    return text, JsoncDocument(text if text.strip("\ufeff \t\r\n") else text + "{}")


def _spot(host: _Host, document: JsoncDocument) -> Keys | None:
    return next((keys for keys in host.spots if document.get(keys) is not None), None)


def _runs_ocin(entry: Any) -> bool:
    if not isinstance(entry, dict):
        return False
    words = f"{entry.get('command')} {entry.get('args')}"
    return "'mcp'" in words and ("ocin" in words or "introspect" in words)


def install(work: InstallChanges) -> None:
    opencode, claude = _hosts(work)
    _install_in(work, opencode)
    if has_claude_plugin():
        work.note("skip", claude.files[0], "Claude Code has the server from its plugin.")
    elif os.path.exists(claude.files[0]):
        _install_in(work, claude)


def _install_in(work: InstallChanges, host: _Host) -> None:
    present, loaded = [path for path in host.files if os.path.exists(path)], {}
    for path in present:
        with _editing(work, path):
            loaded[path] = _load(path)[1]
    if len(loaded) == len(present):  # Else the entry may be in the file that cannot be read.
        having = [path for path, document in loaded.items() if _spot(host, document)]
        for path in having or (present or host.files)[:1]:
            with _editing(work, path):
                _put_entry(work, host, path)


def _put_entry(work: InstallChanges, host: _Host, path: str) -> None:
    text, document = _load(path)
    keys = _spot(host, document) or host.spots[0]
    depth = document.depth(keys)
    earlier: str | int
    if depth < len(keys):
        earlier = depth + 1 if text in (None, document.text) else 0
        document = document.put(keys, host.entry)
    elif path in work.receipt.entries or _runs_ocin(document.get(keys)):
        earlier = document.source(keys)
        for field, value in _fields(host.entry):
            if document.get(keys + field) != value:
                document = document.put(keys + field, value)
    else:
        work.note("skip", path, "It has another server named ocin, which stays.")
        return

    work.receipt.entries.setdefault(path, earlier)
    if text is None:
        work.receipt.made.append(path)
    if text != document.text:
        work.save()  # First, so that no edit is ever made that cannot be taken back.
        work.write(path, document.text.encode())
    command = shlex.join(work.launcher.command("mcp"))
    work.note(verb(text, document.text), path, f"{'.'.join(keys)} runs: {command}")


def _fields(entry: dict[str, Any]) -> Iterator[tuple[Keys, Any]]:
    """Our settings one by one, so that the user's own beside them stay."""
    for key, value in entry.items():
        if isinstance(value, dict):
            yield from (((key, name), item) for name, item in value.items())
        else:
            yield (key,), value


def uninstall(work: InstallChanges) -> None:
    opencode, claude = _hosts(work)
    for path in dict.fromkeys([*opencode.files, *claude.files, *work.receipt.entries]):
        host = claude if path.endswith(".claude.json") else opencode
        with _editing(work, path):
            _drop_entry(work, host, path)
            work.receipt.entries.pop(path, None)


def _drop_entry(work: InstallChanges, host: _Host, path: str) -> None:
    earlier = work.receipt.entries.get(path)
    if earlier is None and b'"ocin"' not in (read(path) or b""):
        return
    text, document = _load(path)
    if (keys := _spot(host, document)) is None:
        return
    if isinstance(earlier, str):
        restored = document.replace(keys, earlier).text
        if restored != text:
            work.write(path, restored.encode())
        work.note("keep" if restored == text else "edit", path, "Your own entry stays as it was.")
        return
    if earlier is None and document.get(keys) != host.entry:
        work.note("skip", path, f"`ocin install` did not write {'.'.join(keys)}, so it stays.")
        return

    document = document.cut(keys)
    for depth in range(len(keys) - 1, 0, -1):
        was_there = earlier is not None and depth < earlier
        if not was_there and not document.source(keys[:depth]).strip("{} \t\r\n"):
            document = document.cut(keys[:depth])
    if path in work.receipt.made and document.text == _NEW_FILE:
        work.remove(path)
        work.note("remove", path)
    else:
        kept = document.text.removesuffix("{}") if earlier == 0 else document.text
        work.write(path, kept.encode())
        work.note("edit", path, f"Takes out {'.'.join(keys)}.")
