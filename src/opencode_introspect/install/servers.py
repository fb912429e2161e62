"""Add and remove the MCP server's entry in OpenCode's and Claude Code's config files."""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from opencode_introspect.install import host_paths, presence
from opencode_introspect.install.changes import InstallChanges, action_for, read, read_config
from opencode_introspect.install.hosts import has_claude_plugin
from opencode_introspect.install.jsonc import JsoncDocument
from opencode_introspect.install.receipt import BLANK_FILE
from opencode_introspect.support import command_lines

Keys = tuple[str, ...]

# If the `$schema` line were missing, OpenCode would add it.
_NEW_FILE = '{\n  "$schema": "https://opencode.ai/config.json"\n}\n'


class _Host(NamedTuple):
    """Where and how one app is configured to start the server."""

    #: Files that the host merges.
    files: list[str]
    #: The keys under which the entry may be. A new entry goes under the first.
    entry_paths: tuple[Keys, ...]
    entry: dict[str, Any]


def _hosts(changes: InstallChanges) -> tuple[_Host, _Host]:
    command, environment = changes.launcher.command("mcp"), changes.launcher.environment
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


def _existing_entry_path(host: _Host, document: JsoncDocument) -> Keys | None:
    return next((keys for keys in host.entry_paths if document.get(keys) is not None), None)


def _runs_ocin(entry: Any) -> bool:
    if not isinstance(entry, dict):
        return False
    words = f"{entry.get('command')} {entry.get('args')}"
    return "'mcp'" in words and ("ocin" in words or "introspect" in words)


def install(changes: InstallChanges) -> None:
    opencode, claude = _hosts(changes)
    if not presence.is_claude_code_alone():
        _install_in(changes, opencode)
    if has_claude_plugin():
        changes.add_step("skip", claude.files[0], "Claude Code has the server from its plugin.")
    elif os.path.exists(claude.files[0]):
        _install_in(changes, claude)


def _install_in(changes: InstallChanges, host: _Host) -> None:
    existing_files, loaded = [path for path in host.files if os.path.exists(path)], {}
    for path in existing_files:
        with changes.editing(path):
            loaded[path] = read_config(path, default=_NEW_FILE)[1]
    if len(loaded) == len(existing_files):  # Otherwise the entry may be in an unreadable file.
        with_entry = [
            path for path, document in loaded.items() if _existing_entry_path(host, document)
        ]
        for path in with_entry or (existing_files or host.files)[:1]:
            with changes.editing(path):
                _put_entry(changes, host, path)


def _put_entry(changes: InstallChanges, host: _Host, path: str) -> None:
    """Add or update the server's entry in one file, and note in the receipt what was there."""
    text, document = read_config(path, default=_NEW_FILE)
    keys = _existing_entry_path(host, document) or host.entry_paths[0]
    existing_keys = document.depth(keys)
    previous: str | int  # The old entry's text, or a count of objects. See `Receipt.entries`.
    if existing_keys < len(keys):
        was_blank = text is not None and text != document.text
        # Each existing key holds one object, and the top-level object is one more.
        previous = BLANK_FILE if was_blank else existing_keys + 1
        document = document.put(keys, host.entry)
    elif path in changes.receipt.entries or _runs_ocin(document.get(keys)):
        previous = document.source(keys)
        for field, value in _settings(host.entry):
            if document.get(keys + field) != value:
                document = document.put(keys + field, value)
    else:
        changes.add_step("skip", path, "It has another server named ocin, which stays.")
        return

    changes.receipt.entries.setdefault(path, previous)
    if text is None:
        changes.receipt.made.append(path)
    if text != document.text:
        changes.save()  # The receipt goes first, so that every edit can be undone.
        changes.write(path, document.text.encode())
    command = command_lines.join(changes.launcher.command("mcp"))
    changes.add_step(action_for(text, document.text), path, f"{'.'.join(keys)} runs: {command}")


def _settings(entry: dict[str, Any]) -> Iterator[tuple[Keys, Any]]:
    """Yield an entry's settings one by one, so that setting them keeps the user's other ones."""
    for key, value in entry.items():
        if isinstance(value, dict):
            yield from (((key, name), item) for name, item in value.items())
        else:
            yield (key,), value


def uninstall(changes: InstallChanges) -> None:
    opencode, claude = _hosts(changes)
    for path in dict.fromkeys([*opencode.files, *claude.files, *changes.receipt.entries]):
        host = claude if path.endswith(".claude.json") else opencode
        with changes.editing(path):
            _remove_entry(changes, host, path)
            changes.receipt.entries.pop(path, None)


def _remove_entry(changes: InstallChanges, host: _Host, path: str) -> None:
    """Remove the server's entry from one file, or restore the entry that it replaced."""
    previous_text = changes.receipt.previous_entry_text(path)
    previous_object_count = changes.receipt.previous_object_count(path)
    is_in_receipt = previous_text is not None or previous_object_count is not None
    if not is_in_receipt and b'"ocin"' not in (read(path) or b""):
        return
    text, document = read_config(path, default=_NEW_FILE)
    if (keys := _existing_entry_path(host, document)) is None:
        return
    if previous_text is not None:
        restored = document.replace(keys, previous_text).text
        if restored != text:
            changes.write(path, restored.encode())
        changes.add_step(
            "keep" if restored == text else "edit", path, "Your own entry stays as it was."
        )
        return
    if not is_in_receipt and document.get(keys) != host.entry:
        changes.add_step(
            "skip", path, f"`ocin install` did not write {'.'.join(keys)}, so it stays."
        )
        return

    document = document.remove(keys)
    # Also remove the enclosing objects that `install` added, if they are now empty.
    for depth in range(len(keys) - 1, 0, -1):
        was_there = previous_object_count is not None and depth < previous_object_count
        if not was_there and not document.source(keys[:depth]).strip("{} \t\r\n"):
            document = document.remove(keys[:depth])
    if path in changes.receipt.made and document.text == _NEW_FILE:
        changes.remove(path)
        changes.add_step("remove", path)
    else:
        was_blank = previous_object_count == BLANK_FILE
        new_text = document.text.removesuffix("{}") if was_blank else document.text
        changes.write(path, new_text.encode())
        changes.add_step("edit", path, f"Takes out {'.'.join(keys)}.")
