"""List sessions, most recently updated first.

Subagents are listed under their parent. A session marked `gone` is only in the
archive. One marked `elsewhere` or `on NAME` is not from this machine.

--since and --until keep the sessions that have a message in that period.
"""

from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import options
from opencode_introspect.cli.console import Console
from opencode_introspect.history import LIST_LIMIT, History

EXAMPLES = ("ocin list", "ocin list --project . --since 3d", "ocin list --limit 0 --json")


def configure(parser: ArgumentParser) -> None:
    options.add_limit(parser, LIST_LIMIT, "sessions")
    options.add_json(parser)
    options.add_filters(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    filters = options.filters(args)
    sessions = history.list(limit=args.limit, **filters)
    if args.json:
        console.json(sessions)
        return 0
    if not sessions:
        filtered = any(filters.values())
        advice = "If some should be here, keep OpenCode closed and run `ocin doctor`."
        console.hint("No session passes these filters." if filtered else f"No sessions. {advice}")
        return 0

    from opencode_introspect.render.sessions import session_table

    console.lines(session_table(console.style, sessions))
    hints = [f"Read one: {options.command_prefix(args)} show {sessions[0].short_id}"]
    if len(sessions) == args.limit:
        hints.insert(0, f"The latest {args.limit}; --limit 0 lists all.")
    if any(session.turns is None for session in sessions):
        hints.insert(0, "`ocin sync` fills in each ?.")
    console.hint(" ".join(hints))
    return 0
