"""Make a verified copy of OpenCode's database and the archive.

OpenCode may be running. A backup has no credentials and no forgotten sessions.
Several machines can share one folder. `--source` and `sync` open a backup, or
the newest of each machine in a folder. `--keep` deletes only this machine's
backups, and none that has a record which the newer ones lack.
"""

from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import options
from opencode_introspect.cli.console import Console
from opencode_introspect.history import History
from opencode_introspect.render import recovery
from opencode_introspect.render.terminal import one_line
from opencode_introspect.support import words
from opencode_introspect.support.folders import tilde

EXAMPLES = ("ocin backup", "ocin backup /mnt/disk/opencode --keep 7")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", metavar="DIR", help="where backups go (default: beside the archive)"
    )
    parser.add_argument(
        "--keep", type=options.count, metavar="N", help="then delete all but the newest N there"
    )
    options.add_json(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    backup = history.backup(args.folder, keep=args.keep)
    if args.json:
        console.json(backup)
        return 0
    held = f"{recovery.counts(backup.counts)} and " * any(backup.counts)
    place = f"{one_line(tilde(backup.path))} ({words.file_size(backup.size)})"
    console.lines([f"Backed up {held}the archive to {place}."])
    if backup.removed:
        console.hint(f"Deleted {words.count(len(backup.removed), 'older backup')}.")
    return 0
