"""Work out from a command's words what it does to files."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from opencode_introspect.model import paths
from opencode_introspect.model.session import Action
from opencode_introspect.shell import programs
from opencode_introspect.shell.file_programs import COPIERS, EDITORS, MOVERS, REMOVERS, WRITERS
from opencode_introspect.shell.invocation import Invocation, resolve

_FILE_PROGRAMS = (*REMOVERS, *MOVERS, *COPIERS, *WRITERS)
_RENAMERS = ("ren", "rename-item")
#: These have effects, but do not change the content of any file.
_HARMLESS = "mkdir md chmod chown kill pkill killall taskkill fuser stop-process".split()
#: The git commands that change the work tree. A commit runs hooks, which may format files.
_GIT_EDITS = """am apply checkout cherry-pick clone commit merge pull rebase reset restore revert
    stash submodule switch worktree""".split()
#: With one of these words, those commands leave the work tree alone.
_GIT_READ_ONLY_WORDS = frozenset("list show status drop --check --cached --soft --dry-run".split())
#: For Graphite and Jujutsu, the git command that each of their own amounts to.
_GIT_FRONT_ENDS = {
    "gt": {"submit": "push", "ss": "push", "create": "commit", "modify": "commit"},
    "jj": {"push": "push", "commit": "commit", "describe": "commit"},
}
_OPTIONS_WITH_VALUE = frozenset(
    """-erroraction -ea -encoding -value -itemtype -filter -include -exclude -inputobject
    --exclude""".split()
)
_IN_PLACE_OPTION = r"-[a-zA-Z0]{0,3}i|--in-?place"
_FIX_OPTION = r"(?i)^-[uwa]$|(?:^-+|[:_-])(?:fix|write|apply|update|auto-?correct|bless)"
_FILE_NAME = r"[^\s;|&]*\.[\w*]+"
#: A name with one of these is only known once the command runs.
_VARIABLE = r"[$%{`]"
_WILDCARD = r"[*?]"


class ChangedPath(NamedTuple):
    """A file or folder that a command names, and what the command does to it."""

    #: Absolute. It may have wildcards or variables.
    path: str
    action: Action

    @property
    def is_literal(self) -> bool:
        return not re.search(f"{_VARIABLE}|{_WILDCARD}", self.path)

    def covers(self, path: str) -> bool:
        """Tell whether a file is this path, is inside it, or matches its wildcards."""
        if paths.is_inside(path, self.path):
            return True
        names, patterns = paths.identity(path).split("/"), paths.identity(self.path).split("/")
        return len(names) >= len(patterns) and all(map(fnmatchcase, names, patterns))


def targets(call: Invocation) -> list[ChangedPath]:
    """Return every path that a command names and changes."""
    return [*redirect_targets(call), *rewritten_files(call), *_copied_or_moved(call)]


def redirect_targets(call: Invocation) -> Iterator[ChangedPath]:
    """Yield the files that a command's output is redirected to."""
    action: Action = "edit" if call.command.appends else "write"
    for name in call.command.writes:
        if name and not name.startswith("/dev/"):
            yield _target(call, name, action)


def rewritten_files(call: Invocation) -> Iterator[ChangedPath]:
    """Yield the files that a command deletes, writes or edits in place."""
    program, names = _program_and_names(call)
    if program in REMOVERS:
        yield from (_target(call, name, "delete") for name in names)
    elif program in WRITERS:
        appends = program == "add-content" or bool({"-a", "-Append"}.intersection(call.arguments))
        files = names if program in ("tee", "touch") else names[:1]
        for name in files:
            if "\n" not in name and not name.startswith("/dev/"):
                yield _target(call, name, "edit" if appends else "write")
    elif edits_in_place(call):
        for name in names[1:]:  # The first word is the script.
            if re.fullmatch(_FILE_NAME, name):
                yield _target(call, name, "edit")


def _copied_or_moved(call: Invocation) -> Iterator[ChangedPath]:
    """Yield the files that a command copies or moves. A move is a delete and a write."""
    program, names = _program_and_names(call)
    if program not in (*MOVERS, *COPIERS) or len(names) < 2 or "-t" in call.arguments:
        return
    *sources, destination = names
    is_folder = len(sources) > 1 or destination.endswith(("/", "\\", "."))
    for source in sources:
        if program in MOVERS:
            yield _target(call, source, "delete")
        if program in _RENAMERS:
            yield _target(call, f"{source}/../{destination}", "write")
        else:
            name = f"{destination}/{paths.last_name(source)}" if is_folder else destination
            yield _target(call, name, "write")


def action_on_unnamed_files(call: Invocation) -> Action | None:
    """Return what a command may do to files that it does not name, or None if nothing."""
    program, _ = _program_and_names(call)
    named = targets(call)
    if unknown := [target for target in named if re.search(_VARIABLE, target.path)]:
        actions = {target.action for target in unknown}
        return actions.pop() if len(actions) == 1 else "edit"
    if program in _FILE_PROGRAMS:
        if named:
            return None
        return "delete" if program in REMOVERS else "edit"  # The names come through a pipe.
    if edits_in_place(call):
        return "edit"
    if program == "git":
        return _git_action_on_files(call)
    if program == "find":
        return _find_action_on_files(call)
    if program == "gh" and {"checkout", "clone"}.intersection(call.arguments[:2]):
        return "edit"
    if call.role == "inspect" or program in _HARMLESS or _only_checks(call):
        return None
    return "edit"


def _only_checks(call: Invocation) -> bool:
    """Tell whether a command is a check that fixes nothing. A lint script may fix by default."""
    if call.role == "lint" and call.script:
        return False
    fixes = any(re.search(_FIX_OPTION, word) for word in (call.script, *call.arguments))
    return call.role in ("test", "lint", "format", "types") and not fixes


def _git_action_on_files(call: Invocation) -> Action | None:
    action, words = git_action(call), set(call.arguments)
    if words & _GIT_READ_ONLY_WORDS or (
        action == "reset" and not words & {"--hard", "--merge", "--keep"}
    ):
        return None
    if action == "restore" and "--staged" in words and "--worktree" not in words:
        return None
    if action == "clean":
        return "delete"
    return "edit" if action in _GIT_EDITS else None


def _find_action_on_files(call: Invocation) -> Action | None:
    if "-delete" in call.arguments:
        return "delete"
    for index, word in enumerate(call.arguments):
        if word in ("-exec", "-execdir"):
            inner = programs.identify(call.command, call.arguments[index + 1 :], call.folder)
            return action_on_unnamed_files(inner) if inner.program != "find" else None
    return None


def edits_in_place(call: Invocation) -> bool:
    return call.program in EDITORS and any(
        re.match(_IN_PLACE_OPTION, word) for word in call.arguments
    )


def git_action(call: Invocation) -> str:
    """Return the git subcommand that a command runs, or "" if it runs none."""
    if call.program in _GIT_FRONT_ENDS:
        actions = _GIT_FRONT_ENDS[call.program]
        return next((actions[word] for word in call.arguments[:2] if word in actions), "")
    if call.program != "git":
        return ""
    words = call.arguments
    while words and words[0] in ("-C", "-c"):
        words = words[2:]
    return next((word for word in words if not word.startswith("-")), "")


def _program_and_names(call: Invocation) -> tuple[str, list[str]]:
    """Return the program and its arguments that are not options.

    `git rm` counts as `rm`, and `git mv` as `mv`. The program is "" if an option such as
    `--dry-run` keeps it from changing files.
    """
    is_windows = paths.is_windows(call.folder)
    names: list[str] = []
    is_option_value = False
    for word in call.arguments:
        is_option = word.startswith("-") or (is_windows and re.fullmatch(r"/\w", word))
        if not is_option and not is_option_value:
            pieces = word.split(",") if is_windows else [word]  # PowerShell's lists have commas.
            names += [piece for piece in pieces if piece]
        is_option_value = word.lower() in _OPTIONS_WITH_VALUE
    if {"--cached", "--dry-run", "-WhatIf", "--help"}.intersection(call.arguments):
        return "", names
    if call.program == "git" and call.arguments and call.arguments[0] in ("rm", "mv"):
        return names[0], names[1:]
    return call.program, names


def _target(call: Invocation, name: str, action: Action) -> ChangedPath:
    return ChangedPath(resolve(name, call.folder), action)
