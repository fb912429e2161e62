"""Find the edits that a command makes in place of a file tool: by `sed -i`, a script or a patch."""

import re
from collections.abc import Iterator

from opencode_introspect.model import paths
from opencode_introspect.model.session import Action, FileAction
from opencode_introspect.review.file_kinds import kind_of
from opencode_introspect.shell import changes, runners
from opencode_introspect.shell.changes import ChangedPath
from opencode_introspect.shell.invocation import Invocation, resolve

_SAVES_A_FILE = re.compile(
    r"write_text\(|writeFile(?:Sync)?\(|file_put_contents\(|File\.write\("
    r"|open\([^()]{1,200}, ?['\"]w"
)
_QUOTED_PATH = re.compile(r"""['"]([\w./\\:-]{1,300}\.\w{1,6})\\?['"]""")
#: The line that starts a file's changes, in a unified diff or in the format of `apply_patch`.
_PATCH_HEADER = re.compile(
    r"(?m)^(?:--- .*\n\+\+\+ (?:b/)?|\*\*\* (Add|Update|Delete) File: )([^\t\n]+).*\n?"
)
_PATCH_ACTIONS: dict[str, Action] = {"Add": "write", "Delete": "delete"}


def only_edits_files(call: Invocation) -> bool:
    """Tell whether a command is an edit, such as `sed -i`, and so does not test the code."""
    if changes.edits_in_place(call) or _applies_a_patch(call):
        return True
    script = _inline_script(call)
    return bool(_SAVES_A_FILE.search(script) and _code_files_named(script))


def files_changed(call: Invocation) -> Iterator[FileAction]:
    """Yield what a command does to files. Folders and programs' logs are left out."""
    if _applies_a_patch(call):
        yield from _patched_files(call)
        return
    for target in _paths_changed(call):
        if target.is_literal:
            yield FileAction(target.path, target.action, _heredoc_diff(call))


def _paths_changed(call: Invocation) -> Iterator[ChangedPath]:
    if call.program in ("cat", "echo", "printf"):
        yield from changes.redirect_targets(call)
    elif named := list(changes.rewritten_files(call)):
        yield from (target for target in named if "." in paths.last_name(target.path)[1:])
    elif call.role == "setup":
        for name in _code_files_named(_inline_script(call))[:1]:
            yield ChangedPath(resolve(name, call.folder), "edit")


def _applies_a_patch(call: Invocation) -> bool:
    if not call.command.heredoc or not {"--check", "--dry-run"}.isdisjoint(call.arguments):
        return False
    return call.program in ("patch", "apply_patch") or changes.git_action(call) == "apply"


def _patched_files(call: Invocation) -> Iterator[FileAction]:
    _, *pieces = _PATCH_HEADER.split(call.command.heredoc)
    for verb, name, diff in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        if name != "/dev/null":
            path = resolve(name.strip(), call.folder)
            yield FileAction(path, _PATCH_ACTIONS.get(verb, "edit"), diff)


def _heredoc_diff(call: Invocation) -> str:
    """Return what `cat > file <<EOF` writes or adds, as a diff."""
    if call.program not in ("cat", "tee"):
        return ""
    return "\n".join(f"+{line}" for line in call.command.heredoc.split("\n") if line)


def _inline_script(call: Invocation) -> str:
    """Return the code that an interpreter is given directly, as in `python -c`."""
    if call.program not in runners.INTERPRETERS:
        return ""
    is_inline = not runners.INLINE_CODE_OPTIONS.isdisjoint(call.arguments[:2])
    return call.command.heredoc or (" ".join(call.arguments) if is_inline else "")


def _code_files_named(script: str) -> list[str]:
    return [name for name in _QUOTED_PATH.findall(script) if kind_of(name) != "other"]
