"""Archive what is left in a damaged or emptied database.

Quit OpenCode first. Every write to the database can destroy what is left.

Reads the pages of the database and of its write-ahead log (WAL), including
deleted pages. Keeps each record that it can prove is intact. It never writes
to the database.
"""

from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import options
from opencode_introspect.cli.console import Console
from opencode_introspect.history import History
from opencode_introspect.render.salvage import salvage_lines

EXAMPLES = ("ocin salvage", "ocin salvage ~/rescued/opencode.db")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "path",
        nargs="?",
        metavar="PATH",
        help="a database or a data folder (default: the one that OpenCode uses)",
    )
    options.add_json(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    report = history.salvage(args.path)
    if args.json:
        console.json(report)
        return 0
    console.lines(salvage_lines(console.style, report))
    restorable = [session for session in report.found if session.restorable]
    if report.found:
        first = (restorable or report.found)[0].short_id
        console.hint(f"Read one: ocin show {first}")
    if restorable:
        console.hint(f"Put them back into OpenCode: ocin recover, or for one: ocin restore {first}")
    return 0
