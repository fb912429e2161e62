"""Work out in which repository a git command ran, and what the session did there before."""

from collections.abc import Sequence

from opencode_introspect.model import paths
from opencode_introspect.review import file_kinds
from opencode_introspect.review.turn_work import CommandRun, Event, command_runs
from opencode_introspect.shell.changes import git_action
from opencode_introspect.shell.invocation import Invocation, resolve


def git_runs(history: Sequence[Event], *actions: str) -> list[CommandRun]:
    return [run for run in command_runs(history) if git_action(run.call) in actions]


def git_operands(call: Invocation) -> list[str]:
    """Return the words after a git subcommand, without its options."""
    arguments = call.arguments[call.arguments.index(git_action(call)) + 1 :]
    return [word for word in arguments if not word.startswith("-")]


def is_own_folder(run: CommandRun, history: Sequence[Event]) -> bool:
    """Tell whether a command ran in a scratch folder, or in a repository that the session made."""
    folder = working_folder(run.call)
    if file_kinds.is_scratch(run.location.relative(f"{folder}/")):
        return True
    if run.call.program != "git":
        return False
    for creation in git_runs(history, "clone", "init", "worktree"):
        for repository in _possible_repositories(creation.call):
            is_unknown = "$" in repository or "$" in folder
            if is_unknown or f"{folder}/".startswith(f"{repository}/"):
                return True
    return False


def working_folder(call: Invocation) -> str:
    if len(call.arguments) > 1 and call.arguments[0] == "-C":
        return resolve(call.arguments[1], call.folder)
    return call.folder


def _possible_repositories(call: Invocation) -> list[str]:
    """List the folders that a `git clone`, `git init` or `git worktree` may have created."""
    action, names = git_action(call), git_operands(call)
    if action == "clone":  # By default, the folder is named after the address.
        names += [paths.last_name(name).removesuffix(".git") for name in names]
    if action == "init" and (not names or "-b" in call.arguments):
        names.append(".")
    return [resolve(name, working_folder(call)) for name in names]
