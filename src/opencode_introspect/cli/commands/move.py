"""Make the sessions of a moved folder appear in the new folder.

Includes subagents and the sessions of subfolders, in OpenCode and Claude Code.
It moves none of your files.
Only shows the plan until you add --apply.
"""

from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import repair_output
from opencode_introspect.cli.console import Console
from opencode_introspect.history import History

EXAMPLES = (
    "ocin move ~/code/shop-old ~/code/shop",
    "ocin move ~/code/shop-old ~/code/shop --apply",
)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD_DIR", help="where the sessions ran")
    parser.add_argument("new", metavar="NEW_DIR", help="where that folder is now")
    repair_output.add_apply(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    repair = history.move(args.old, args.new, apply=args.apply)
    return repair_output.report(args, console, repair, "The sessions are in that folder already.")
