"""Serve the history to an agent over MCP, on stdin and stdout.

Its tools only read: list, search, read, review, usage, files and doctor. Each
answer fits a budget, has its secrets masked, and says how to get the next page.
The agent's host starts this command; `ocin install mcp` tells it to.
"""

import sys
from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import options
from opencode_introspect.cli.console import Console
from opencode_introspect.history import History

EXAMPLES = ("ocin mcp", "ocin mcp --no-redact", "ocin mcp --demo")
_USUAL_WAIT = 25


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--wait",
        type=options.count,
        default=_USUAL_WAIT,
        metavar="SECONDS",
        help=f"after this long, ask the agent to call again (default {_USUAL_WAIT})",
    )


def run(args: Namespace, history: History, console: Console) -> int:
    import signal

    from opencode_introspect.mcp.server import serve

    # As an exception, Ctrl-C would wait for the SDK's thread that is reading stdin.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.stdin.isatty():
        console.hint("This waits for an MCP client; Ctrl-D ends it. To set one up: ocin install")
    # The server opens a history of its own, whose warnings and progress go to the client.
    serve(args.source, demo=args.demo, redact=args.redact is not False, patience=args.wait)
    return 0
