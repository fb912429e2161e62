"""Archive everything new, so that it survives if an app loses it.

Other commands archive only what they read. This one archives everything now.
Each sync also checks a part of the archive for damage.

Give paths to add other history to the archive. A path can be a data folder, a
database, a backup, an export or a folder of exports.
"""

from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import options
from opencode_introspect.cli.console import Console
from opencode_introspect.history import History
from opencode_introspect.render.terminal import safe
from opencode_introspect.support import words
from opencode_introspect.support.folders import tilde

EXAMPLES = ("ocin sync", "ocin sync ~/old-laptop/opencode.db ~/exports")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="another store or export to add")
    parser.add_argument(
        "--deep", action="store_true", help="check the whole archive, and compare every record"
    )
    options.add_json(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    report = history.sync(args.paths, deep=args.deep)
    if args.json:
        console.json(report)
        return 0
    done = f"Synced {words.count(report.changed, 'session')}." if report.changed else "Nothing new."
    totals = f"{report.sessions:,}"
    if report.gone:
        totals += f", {report.gone:,} of them gone from their app"
    if report.elsewhere:
        totals += f", {report.elsewhere:,} from elsewhere"
    path_and_size = f"{safe(tilde(report.archive))}, {words.file_size(report.archive_bytes)}"
    console.lines([f"{done} The archive holds {totals} ({path_and_size})."])
    if report.damaged:
        console.hint("Some history is still missing because of damage. Run `ocin doctor`.")
    return 0
