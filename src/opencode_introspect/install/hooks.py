"""Add and remove the hooks with which Claude Code archives each finished turn."""

import os
import shlex
from contextlib import suppress

from opencode_introspect.install import host_paths, presence
from opencode_introspect.install.changes import InstallChanges, action_for, read, read_config
from opencode_introspect.install.jsonc import JsoncDocument, Key
from opencode_introspect.install.launcher import Launcher
from opencode_introspect.support import programs

#: Each event that ends a turn, with the first version that is known to accept it. A version that
#: meets an event it does not know ignores the whole settings file.
_EVENTS = {"Stop": (), "StopFailure": (2, 1, 78), "SessionEnd": ()}
#: Ends each of our commands, so that they can be told from the user's.
_MARK = f"# {host_paths.NAME}"
_NEW_FILE = "{\n}\n"


def _command(launcher: Launcher) -> str:
    """Return a shell command that starts a sync in the background, and at once succeeds.

    The sync waits a second, because `Stop` can run before the reply is on disk. It goes on when the
    terminal closes, and it learns Claude Code's folder from Claude Code's own environment.
    """
    variables = "".join(
        f"export {name}={shlex.quote(value)}; "
        for name, value in launcher.environment.items()
        if name != "CLAUDE_CONFIG_DIR"
    )
    sync = shlex.join(word.replace(os.sep, "/") for word in launcher.command("sync"))
    return f"(trap '' HUP; cd; sleep 1; {variables}{sync}) </dev/null >/dev/null 2>&1 & {_MARK}"


def _our_hooks(document: JsoncDocument, event: str) -> list[tuple[Key, ...]]:
    """List the paths of an event's hooks that are ours."""

    def positions(*keys: Key) -> range:
        items = document.get(keys)
        return range(len(items) if isinstance(items, list) else 0)

    paths = [
        ("hooks", event, group, "hooks", hook)
        for group in positions("hooks", event)
        for hook in positions("hooks", event, group, "hooks")
    ]
    return [keys for keys in paths if str(document.get((*keys, "command"))).endswith(_MARK)]


def are_on() -> bool:
    """Tell whether Claude Code's settings have our hooks, and allow hooks to run."""
    with suppress(OSError, ValueError):
        _, document = read_config(host_paths.claude_settings(), default=_NEW_FILE)
        is_obeyed = document.is_plain_json and not document.get(["disableAllHooks"])
        return is_obeyed and bool(_our_hooks(document, "Stop"))
    return False


def install(changes: InstallChanges) -> None:
    path = host_paths.claude_settings()
    if os.name == "nt" and not programs.find("git"):
        changes.add_step("skip", path, "The hooks need Git Bash. The timer archives without it.")
        return
    with changes.editing(path):
        _install_in(changes, path)


def _install_in(changes: InstallChanges, path: str) -> None:
    text, document = read_config(path, default=_NEW_FILE)
    if not document.is_plain_json:
        raise ValueError("Claude Code ignores a settings file with a comment or a trailing comma")
    version, command = presence.oldest_claude_code_in_use(), _command(changes.launcher)
    events = [event for event, first in _EVENTS.items() if version >= first]
    existed = changes.receipt.hooks.get(path, _existing_containers(text, document))
    for event in _EVENTS:
        if event in events:
            document = _with_hook(document, event, command)
        else:
            document = _without_hooks(document, event, existed)

    if text != document.text:
        if text is None:
            changes.receipt.made.append(path)
        changes.receipt.hooks[path] = existed
        changes.save()  # The receipt goes first, so that every edit can be undone.
        changes.write(path, document.text.encode())
    changes.receipt.programs["hooks"] = changes.launcher.program
    detail = f"Archives each finished turn, in the background ({', '.join(events)})."
    if document.get(["disableAllHooks"]):
        detail += " They do not run until you remove disableAllHooks from this file."
    changes.add_step(action_for(text, document.text), path, detail)


def _existing_containers(text: str | None, document: JsoncDocument) -> list[str]:
    """List what `uninstall` must leave in a file, even if it is empty. See `Receipt.hooks`."""
    paths = [("hooks",), *(("hooks", event) for event in _EVENTS)]
    existing = [".".join(keys) for keys in paths if document.get(keys) is not None]
    return ["", *existing] if text == document.text else []


def _with_hook(document: JsoncDocument, event: str, command: str) -> JsoncDocument:
    """Add our hook after the event's other ones, or update its command."""
    ours = _our_hooks(document, event)
    if not ours:
        groups = document.get(("hooks", event))
        end = len(groups) if isinstance(groups, list) else 0
        group = {"hooks": [{"type": "command", "command": command}]}
        return document.put(("hooks", event, end), group)
    keys = (*ours[0], "command")
    return document if document.get(keys) == command else document.put(keys, command)


def _without_hooks(document: JsoncDocument, event: str, existed: list[str]) -> JsoncDocument:
    """Remove our hooks of one event, and the containers that were made only for them."""
    for keys in reversed(_our_hooks(document, event)):
        is_alone = len(document.get(keys[:-1])) == 1
        document = document.remove(keys[:-2] if is_alone else keys)
        for container in (("hooks", event), ("hooks",)):
            if not (document.get(container) or ".".join(container) in existed):
                document = document.remove(container)
    return document


def uninstall(changes: InstallChanges) -> None:
    for path in dict.fromkeys([host_paths.claude_settings(), *changes.receipt.hooks]):
        with changes.editing(path):
            if _MARK.encode() in (read(path) or b""):
                _uninstall_in(changes, path)
            changes.receipt.hooks.pop(path, None)
    if not changes.receipt.hooks:
        changes.receipt.programs.pop("hooks", None)


def _uninstall_in(changes: InstallChanges, path: str) -> None:
    text, document = read_config(path, default=_NEW_FILE)
    existed = changes.receipt.hooks.get(path, [""])
    for event in _EVENTS:
        document = _without_hooks(document, event, existed)
    was_made = path in changes.receipt.made or path not in changes.receipt.hooks
    if was_made and document.text == _NEW_FILE:
        changes.remove(path)
        changes.add_step("remove", path)
    elif document.text != text:
        was_blank = "" not in existed and not document.value
        restored = document.text.removesuffix("{}") if was_blank else document.text
        changes.write(path, restored.encode())
        changes.add_step("edit", path, "Takes out ocin's hooks.")
