"""What one simple command does to files, as far as its words tell."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from opencode_introspect.model import paths
from opencode_introspect.model.session import Action
from opencode_introspect.shell import programs
from opencode_introspect.shell.file_programs import COPIERS, EDITORS, MOVERS, REMOVERS, WRITERS
from opencode_introspect.shell.programs import Invocation

_FILE_PROGRAMS = (*REMOVERS, *MOVERS, *COPIERS, *WRITERS)
_RENAMERS = ("ren", "rename-item")
#: These are not only for looking, but they change the content of no file.
_HARMLESS = "mkdir md chmod chown kill pkill killall taskkill fuser stop-process".split()
#: What rewrites the work tree. A commit runs hooks, which may format files.
_GIT_EDITS = """am apply checkout cherry-pick clone commit merge pull rebase reset restore revert
    stash submodule switch worktree""".split()
#: With one of these words, those leave the work tree alone.
_GIT_LOOKS = frozenset("list show status drop --check --cached --soft --dry-run".split())
_OPTIONS_WITH_VALUE = frozenset(
    """-erroraction -ea -encoding -value -itemtype -filter -include -exclude -inputobject
    --exclude""".split()
)
_IN_PLACE = r"-[a-zA-Z0]{0,3}i|--in-?place"
_FIXING = r"(?i)^-[uwa]$|(?:^-+|[:_-])(?:fix|write|apply|update|auto-?correct|bless)"
_FILE_NAME = r"[^\s;|&]*\.[\w*]+"
#: A name with one of these is only known once the command runs.
_UNKNOWN = r"[$%{`]"
_WILDCARD = r"[*?]"


class ChangedPath(NamedTuple):
    """A file or folder that a command names, and what the command does to it."""

    #: Absolute. It may have wildcards or variables.
    path: str
    action: Action

    @property
    def is_literal(self) -> bool:
        return not re.search(f"{_UNKNOWN}|{_WILDCARD}", self.path)

    def covers(self, path: str) -> bool:
        """Whether a file is this one, or inside it, or fits its wildcards."""
        if paths.is_inside(path, self.path):
            return True
        names, patterns = path.split("/"), self.path.split("/")
        return len(names) >= len(patterns) and all(map(fnmatchcase, names, patterns))


def targets(call: Invocation) -> list[ChangedPath]:
    """All that a command names and changes."""
    return [*redirected(call), *rewritten(call), *_placed(call)]


def redirected(call: Invocation) -> Iterator[ChangedPath]:
    """The files that its output is sent to."""
    action: Action = "edit" if call.command.appends else "write"
    for name in call.command.writes:
        if name and not name.startswith("/dev/"):
            yield _target(call, name, action)


def rewritten(call: Invocation) -> Iterator[ChangedPath]:
    """The files that it deletes, fills or edits in place."""
    program, names = _program_and_names(call)
    if program in REMOVERS:
        yield from (_target(call, name, "delete") for name in names)
    elif program in WRITERS:
        appends = program == "add-content" or bool({"-a", "-Append"} & {*call.arguments})
        for name in names if program in ("tee", "touch") else names[:1]:
            if "\n" not in name and not name.startswith("/dev/"):
                yield _target(call, name, "edit" if appends else "write")
    elif edits_in_place(call):
        files = (name for name in names[1:] if re.fullmatch(_FILE_NAME, name))
        yield from (_target(call, name, "edit") for name in files)


def _placed(call: Invocation) -> Iterator[ChangedPath]:
    """The files that it copies or moves. A move is a delete and a write."""
    program, names = _program_and_names(call)
    if program not in (*MOVERS, *COPIERS) or len(names) < 2 or "-t" in call.arguments:
        return
    *sources, place = names
    is_folder = len(sources) > 1 or place.endswith(("/", "\\", "."))
    for source in sources:
        if program in MOVERS:
            yield _target(call, source, "delete")
        if program in _RENAMERS:
            yield _target(call, f"{source}/../{place}", "write")
        else:
            name = f"{place}/{paths.last_name(source)}" if is_folder else place
            yield _target(call, name, "write")


def action_on_others(call: Invocation) -> Action | None:
    """What a command may do to files that it does not name. None if it leaves them alone."""
    program, _ = _program_and_names(call)
    named = targets(call)
    if unknown := [target for target in named if re.search(_UNKNOWN, target.path)]:
        actions = {target.action for target in unknown}
        return actions.pop() if len(actions) == 1 else "edit"
    if program in _FILE_PROGRAMS:
        if named:
            return None
        return "delete" if program in REMOVERS else "edit"  # The names come through a pipe.
    if edits_in_place(call):
        return "edit"
    if program == "git":
        return _of_git(call)
    if program == "find":
        return _of_find(call)
    if program == "gh" and {"checkout", "clone"} & {*call.arguments[:2]}:
        return "edit"
    return None if call.role == "look" or program in _HARMLESS or _only_checks(call) else "edit"


def _only_checks(call: Invocation) -> bool:
    """Whether it is a check that was not told to fix anything. A lint script may fix unasked."""
    if call.role == "lint" and call.script:
        return False
    fixes = any(re.search(_FIXING, word) for word in (call.script, *call.arguments))
    return call.role in ("test", "lint", "format", "types") and not fixes


def _of_git(call: Invocation) -> Action | None:
    action, words = git_action(call), {*call.arguments}
    if words & _GIT_LOOKS or (action == "reset" and not words & {"--hard", "--merge", "--keep"}):
        return None
    if action == "restore" and "--staged" in words and "--worktree" not in words:
        return None
    if action == "clean":
        return "delete"
    return "edit" if action in _GIT_EDITS else None


def _of_find(call: Invocation) -> Action | None:
    if "-delete" in call.arguments:
        return "delete"
    for n, word in enumerate(call.arguments):
        if word in ("-exec", "-execdir"):
            inner = programs.identify(call.command, call.arguments[n + 1 :], call.folder)
            return action_on_others(inner) if inner.program != "find" else None
    return None


def edits_in_place(call: Invocation) -> bool:
    return call.program in EDITORS and any(re.match(_IN_PLACE, word) for word in call.arguments)


def git_action(call: Invocation) -> str:
    """The subcommand of git that it runs, or nothing."""
    words = call.arguments[2:] if call.arguments[:1] in (("-C",), ("-c",)) else call.arguments
    return next((word for word in words if word[:1] != "-"), "") if call.program == "git" else ""


def _program_and_names(call: Invocation) -> tuple[str, list[str]]:
    """The program, and its words that are not options. `git rm` is `rm`, and `git mv` is `mv`."""
    names: list[str] = []
    is_value = False
    for word in call.arguments:
        is_switch = paths.is_windows(call.folder) and re.fullmatch(r"/\w", word)
        if word and not (is_value or is_switch or word[0] == "-"):
            names += filter(None, word.split(",")) if paths.is_windows(call.folder) else [word]
        is_value = word.lower() in _OPTIONS_WITH_VALUE
    if {"--cached", "--dry-run", "-WhatIf", "--help"} & {*call.arguments}:
        return "", names
    if call.arguments[:1] in (("rm",), ("mv",)) and call.program == "git":
        return names[0], names[1:]
    return call.program, names


def _target(call: Invocation, name: str, action: Action) -> ChangedPath:
    return ChangedPath(programs.resolve(name, call.folder), action)
