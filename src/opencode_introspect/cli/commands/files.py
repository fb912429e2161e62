"""Show which sessions read or changed a file or folder.

Each read, write, edit and delete stands under its session and the prompt that
led to it. A call that failed changed nothing, and is left out. A relative PATH
starts at the working directory; if no session touched that, it may stand
anywhere in a path, so a bare name finds a file in any project. --session
includes its subagents.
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
    add("path", nargs="?", metavar="PATH", help="a file or folder, which need not exist any more")
    add("--diff", action="store_true", help="show each change")
    add("--changed", action="store_true", help="leave out reads")
    add(
        *("-n", "--limit"),
        type=options.count,
        metavar="N",
        help=f"the latest N; 0 for all (default {FILES_LIMIT}, or all with --session)",
    )
    options.add_json(parser)
    options.add_filters(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    limit = args.limit if args.limit is not None else 0 if args.session else FILES_LIMIT
    filters = options.filters(args)
    events = history.files(args.path, changed=args.changed, diff=args.diff, limit=limit, **filters)
    if args.json:
        console.json(events)
    elif events:
        from opencode_introspect.render.file_events import file_lines
        from opencode_introspect.support import words

        console.lines(file_lines(console.style, events))
        files = words.count(len({event.path for event in events}), "file")
        sessions = words.count(len({event.session_id for event in events}), "session")
        console.hint(
            f"{files} in {sessions}. Read the latest: {options.again(args)} show {events[0].handle}"
        )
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
