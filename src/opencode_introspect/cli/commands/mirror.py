"""Share your history with your other machines, through a folder.

Writes what is new in this machine's archive to DIR, and reads what other
machines have written there. DIR is any folder that you already share: a disk,
a NAS, Syncthing, Dropbox, or an rclone or ssh mount.

Your sessions, with any secrets in them, will be in DIR. A machine that lost
its disk gets everything back from DIR, and DIR heals a damaged archive.

To do this after every turn: ocin install --mirror DIR
"""

from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import options
from opencode_introspect.cli.console import Console
from opencode_introspect.history import History
from opencode_introspect.render.terminal import one_line
from opencode_introspect.support import words

EXAMPLES = ("ocin mirror ~/Sync/ocin", "ocin mirror /mnt/nas/ocin --deep")


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", help="the shared folder")
    add("--deep", action="store_true", help="check and read every file there again")
    add("--start-over", action="store_true", help="use DIR although its mirror is gone")
    options.add_json(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    console.max_warnings = None  # A round names each bad file, up to a limit of its own.
    report = history.mirror(args.folder, deep=args.deep, start_over=args.start_over)
    if args.json:
        console.json(report)
        return 0
    done = []
    if report.sent:
        size = words.file_size(report.bytes_written)
        done.append(f"Wrote {words.count(report.sent, 'session')} ({size}).")
    if report.received:
        done.append(f"Read {words.count(report.received, 'session')}.")
    others = f"Other machines: {', '.join(report.machines) or 'none yet'}."
    console.lines([one_line(f"{' '.join(done) or 'Nothing new.'} {others}")])
    return 0
