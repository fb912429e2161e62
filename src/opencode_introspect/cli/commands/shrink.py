"""Show where OpenCode's disk space goes, and free some of it.

Only shows the plan until you add --apply. Close OpenCode before you apply it.

It first archives every session, and salvages deleted ones. Then it removes only
what OpenCode works fully without:

  - the copies of file diffs that the event log repeats at every step
  - the free pages of the database
  - the temporary files that interrupted git runs left in the snapshots

With --older-than it also takes old sessions out of OpenCode, if their archived
copies restore exactly. You can still read, search and restore them.
"""

from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import repair_output
from opencode_introspect.cli.console import Console
from opencode_introspect.history import History
from opencode_introspect.render.shrink import shrink_lines

EXAMPLES = (
    "ocin shrink",
    "ocin shrink --apply",
    "ocin shrink --older-than 90d --apply",
    "ocin shrink --work-dir /mnt/usb --apply",
)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--older-than",
        metavar="AGE",
        help="also take out the sessions last used before this, such as 90d, 12w or 2026-06-01",
    )
    parser.add_argument(
        "--work-dir",
        metavar="DIR",
        help="build the new database in this folder, if its own disk has no room",
    )
    repair_output.add_apply(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    report = history.shrink(older_than=args.older_than, work_dir=args.work_dir, apply=args.apply)
    if args.json:
        console.json(report)
        return 0
    console.lines(shrink_lines(console.style, report))
    if report.actions and not report.applied:
        console.hint("Nothing was changed. To do this, add --apply.")
    return 0
