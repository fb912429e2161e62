"""Archive all that is new, so that it outlives OpenCode's own copy.

Other commands archive what they read; this one does it all now. Given paths
(data folders, databases, backups, exports or folders of exports), it adds those
to the archive too. Each sync also checks a slice of the archive for damage.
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
    held = f"{report.sessions:,}"
    if report.gone:
        held += f", {report.gone:,} of them gone from OpenCode"
    if report.elsewhere:
        held += f", {report.elsewhere:,} from elsewhere"
    place = f"{safe(tilde(report.archive))}, {words.file_size(report.archive_bytes)}"
    console.lines([f"{done} The archive holds {held} ({place})."])
    if report.damaged:
        console.hint("Some history that damage took is still missing. Run `ocin doctor`.")
    return 0
