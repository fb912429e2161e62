"""Put chosen sessions back in their app, with their subagents.

Also fills in messages that a session has lost. If you name a session that is
archived in OpenCode, it is unarchived. Only shows the plan until you add --apply.
"""

from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import options, repair_output
from opencode_introspect.cli.console import Console
from opencode_introspect.history import History

EXAMPLES = (
    "ocin restore 6Rvg0ky4",
    "ocin restore 6Rvg0ky4 --apply",
    "ocin restore --project shop --since 2w --apply",
)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="SESSION", help="the sessions to put back")
    parser.add_argument(
        "--undone", action="store_true", help="also put back the turns that are treated as undone"
    )
    repair_output.add_opencode(parser)
    repair_output.add_apply(parser)
    options.add_filters(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    filters = options.filters(args)
    repair = history.restore(
        args.names, apply=args.apply, opencode=args.opencode, undone=args.undone, **filters
    )
    nothing_to_do = "Nothing to put back." if repair.notes else "The app has all of that already."
    return repair_output.report(args, console, repair, nothing_to_do)
