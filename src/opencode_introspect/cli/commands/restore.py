"""Put chosen sessions back in their app, with their subagents.

Also fills in messages that a session has lost. If you name a session that is
archived in OpenCode, it is unarchived. Only shows the plan until you add --apply.

If a session's folder is not on this computer, as when it is from another
machine, --apply asks for the folder here. In a script, give it with --folder.
"""

from argparse import ArgumentParser, Namespace
from functools import partial

from opencode_introspect.cli import options, repair_output
from opencode_introspect.cli.console import Console
from opencode_introspect.history import History

EXAMPLES = (
    "ocin restore 6Rvg0ky4",
    "ocin restore 6Rvg0ky4 --apply",
    "ocin restore 6Rvg0ky4 --folder ~/work/shop --apply",
    "ocin restore --project shop --since 2w --apply",
)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="SESSION", help="the sessions to put back")
    parser.add_argument(
        "--undone", action="store_true", help="also put back the turns that are treated as undone"
    )
    repair_output.add_folder(parser)
    repair_output.add_opencode(parser)
    repair_output.add_apply(parser)
    options.add_filters(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    filters = options.filters(args)
    restore = partial(
        history.restore, args.names, opencode=args.opencode, undone=args.undone, **filters
    )
    folder = args.folder
    if folder is None and args.apply and repair_output.can_ask(args):
        missing = restore().missing_folders
        answers = {old: repair_output.ask_for_folder(console, old) for old in missing}
        folder = {old: new for old, new in answers.items() if new}
    repair = restore(folder=folder, apply=args.apply)
    nothing_to_do = "Nothing to put back." if repair.notes else "The app has all of that already."
    return repair_output.report(args, console, repair, nothing_to_do)
