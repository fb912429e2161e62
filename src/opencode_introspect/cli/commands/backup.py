"""Make a verified copy of the archive, and of OpenCode's database.

It syncs first, so the archive has the sessions of both apps. They can keep
running. A backup holds no credentials and no forgotten sessions. Several
machines can share one backup folder.

To read a backup, give it to `--source` or to `ocin sync`. If you give the
folder, they read each machine's newest backup.

--keep deletes only this machine's backups. It never deletes a backup that has
a record which the newer ones lack.
"""

from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import options
from opencode_introspect.cli.console import Console
from opencode_introspect.history import History
from opencode_introspect.render import recovery
from opencode_introspect.render.terminal import one_line
from opencode_introspect.support import words
from opencode_introspect.support.folders import tilde

EXAMPLES = ("ocin backup", "ocin backup /mnt/disk/ocin --keep 7")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", metavar="DIR", help="the backup folder (default: next to the archive)"
    )
    parser.add_argument(
        "--keep", type=options.count, metavar="N", help="keep only the newest N backups"
    )
    options.add_json(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    backup = history.backup(args.folder, keep=args.keep)
    if args.json:
        console.json(backup)
        return 0
    contents = "the archive"
    if any(backup.counts):
        contents += f" and OpenCode's database ({recovery.counts_text(backup.counts)})"
    path_and_size = f"{one_line(tilde(backup.path))} ({words.file_size(backup.size)})"
    console.lines([f"Backed up {contents} to {path_and_size}."])
    if backup.removed:
        console.hint(f"Deleted {words.count(len(backup.removed), 'older backup')}.")
    return 0
