"""Reverse the last repair, such as recover, move or shrink.

Everything that the app wrote since then stays. So a restored session that you
have continued is not removed. Only shows the plan until you add --apply.
"""

from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import repair_output
from opencode_introspect.cli.console import Console
from opencode_introspect.history import History

EXAMPLES = ("ocin undo", "ocin undo --apply")


def configure(parser: ArgumentParser) -> None:
    repair_output.add_apply(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    repair = history.undo(apply=args.apply)
    return repair_output.report(args, console, repair, "Nothing to undo.", done="Undone.")
