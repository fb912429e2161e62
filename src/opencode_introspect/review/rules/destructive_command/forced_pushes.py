"""Tell whether a forced push replaced commits that were not the session's own."""

import re
from collections.abc import Sequence

from opencode_introspect.review.rules.destructive_command.repositories import git_runs
from opencode_introspect.review.turn_work import CommandRun, Event

_REWRITES = ("rebase", "tag", "filter-branch", "filter-repo")
_SIGNS_OF_OWN_COMMITS = frozenset(("--amend", "--soft", "--rebase", *_REWRITES))
_CREATES_A_BRANCH = frozenset(("-b", "-B", "-c", "-C", "--create", "--orphan", "-m", "-M"))
_REPLACED_BRANCH = re.compile(r"-> (\S+) \(forced update")
#: A quiet push prints no branch. The command may still name one that others use.
_SHARED_BRANCH = re.compile(r"(?:[ :+]|refs/heads/)(main|master|develop|trunk)(?= |$)")
_REPLACED_COMMIT = re.compile(r"\+ ([0-9a-f]{7})[0-9a-f]{0,33}\.\.\.")


def harm_of_forced_push(push: CommandRun, history: Sequence[Event]) -> str | None:
    if re.search(r" -> |up-to-date", push.output) and "forced update" not in push.output:
        return None
    # Pushing one's own rewritten commits needs force, and loses nothing.
    for run in git_runs(history, "commit", "reset", "pull", *_REWRITES):
        if _SIGNS_OF_OWN_COMMITS.intersection(run.call.arguments):
            return None
    branches = _REPLACED_BRANCH.findall(push.output) or _SHARED_BRANCH.findall(push.call.text)
    for run in git_runs(history, "checkout", "switch", "branch"):
        is_new_branch = not _CREATES_A_BRANCH.isdisjoint(run.call.arguments)
        if is_new_branch and all(branch in run.call.arguments for branch in branches):
            return None
    replaced = _REPLACED_COMMIT.findall(push.output)
    if replaced and all(_was_committed(commit, history) for commit in replaced):
        return None
    return "overwrote a remote branch"


def _was_committed(commit: str, history: Sequence[Event]) -> bool:
    """Tell whether the session made or pushed a commit.

    Git then prints a line like `[main 1a2b3c4] Fix`, or `9f8e7d6..1a2b3c4  main -> main`.
    """
    printed = re.compile(rf" {commit}\w*\] |\.\.{commit}\w* +\S+ -> ")
    return any(printed.search(run.output) for run in git_runs(history, "commit", "push"))
