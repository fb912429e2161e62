"""Show which sessions read or changed a file or folder.

Lists each read, write, edit and delete under its session and prompt. Failed
tool calls are left out, because they changed nothing.

A relative PATH starts at the working directory. If no session touched that
path, it can match anywhere in a path. So `README.md` finds that file in every
project. --session includes the session's subagents.
"""

import os
from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import options
from opencode_introspect.cli.console import Console
from opencode_introspect.history import FILES_LIMIT, History
from opencode_introspect.support.folders import tilde

EXAMPLES = (
    "ocin files src/pricing.py --diff",
    "ocin files . --changed --since yesterday",
    "ocin files --session latest",
)


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("path", nargs="?", metavar="PATH", help="a file or folder, even one that was deleted")
    add("--diff", action="store_true", help="show each change")
    add("--changed", action="store_true", help="leave out reads")
    add(
        "-n",
        "--limit",
        type=options.count,
        metavar="N",
        help=f"the latest N; 0 for all (default {FILES_LIMIT}, or all with --session)",
    )
    options.add_json(parser)
    options.add_filters(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    default_limit = 0 if args.session else FILES_LIMIT
    limit = default_limit if args.limit is None else args.limit
    filters = options.filters(args)
    events = history.files(args.path, changed=args.changed, diff=args.diff, limit=limit, **filters)
    if args.json:
        console.json(events)
    elif events:
        from opencode_introspect.model import paths
        from opencode_introspect.render.file_events import file_lines
        from opencode_introspect.support import words

        console.lines(file_lines(console.style, events))
        files = words.count(len({paths.identity(event.path) for event in events}), "file")
        sessions = words.count(len({event.session_id for event in events}), "session")
        command = f"{options.command_prefix(args)} show {events[0].handle}"
        console.hint(f"{files} in {sessions}. Read the latest: {command}")
    else:
        touched = "changed" if args.changed else "read or changed"
        within = " within these filters" if any(filters.values()) else ""
        what = args.path or "a file"
        if args.path and os.path.isdir(args.path):
            what = f"a file in {tilde(os.path.abspath(args.path))}"
        console.hint(f"No session {touched} {what}{within}.")
    if events and len(events) == limit and not (args.json and args.limit):
        console.hint(f"The latest {limit}; --limit 0 lists all.")
    return 0
