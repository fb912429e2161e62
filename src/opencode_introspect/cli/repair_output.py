"""The options and the output that `recover`, `restore`, `move` and `undo` share."""

import os
import sys
from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import masking, options
from opencode_introspect.cli.console import Console
from opencode_introspect.errors import OcinError
from opencode_introspect.recovery.results import Repair
from opencode_introspect.render import recovery
from opencode_introspect.render.terminal import one_line
from opencode_introspect.support.terminals import is_terminal


def add_opencode(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--opencode", metavar="PATH", help="the OpenCode program to use (default: the one on PATH)"
    )


def add_apply(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--apply", action="store_true", help="make the changes; without this, only show the plan"
    )
    options.add_json(parser)


def add_folder(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--folder", metavar="DIR", help="the folder here of a session that ran in another"
    )


def can_ask(args: Namespace) -> bool:
    """Tell whether a user is there to answer. An agent may have a terminal too."""
    has_terminal = bool(sys.stdin and is_terminal(sys.stdin) and is_terminal(sys.stderr))
    return has_terminal and not (args.json or masking.is_run_by_agent())


def ask_for_folder(console: Console, missing: str) -> str | None:
    """Ask where a folder is on this computer. Return None if the user keeps the old path."""
    question = f"{one_line(missing)} is not on this computer. Its folder here (Enter to skip):"
    while answer := console.ask(question):
        if os.path.isdir(os.path.expanduser(answer)):
            return answer
        question = f"{one_line(answer)} is not a folder. Try again (Enter to skip):"
    return None


def report(
    args: Namespace,
    console: Console,
    repair: Repair,
    nothing_to_do: str,
    done: str = "Done. To reverse it: ocin undo",
) -> int:
    """Print a repair's plan or outcome, and return the exit status.

    `nothing_to_do` is the message for an empty plan, and `done` the hint after `--apply`.
    """
    if args.json:
        console.json(repair)
    else:
        lines = recovery.plan_lines(console.style, repair)
        if not (repair.actions or repair.left):
            lines.insert(0, nothing_to_do)
        console.lines(lines)
        if repair.actions and not repair.left:
            planned = "Nothing was changed. To do this, add --apply."
            console.hint(done if repair.applied else planned)
    if repair.left:
        raise OcinError("Not all of it could be written. The notes say why.")
    return 0
