"""Serve the history to an agent over MCP, on stdin and stdout.

The agent's program starts this command. `ocin install mcp` sets that up.

The tools are list, search, read, review, usage, files and doctor. They only
read. Each answer fits a token budget and says how to get the next page.
Secrets are masked.
"""

import sys
from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import options
from opencode_introspect.cli.console import Console
from opencode_introspect.history import History
from opencode_introspect.support.terminals import is_terminal

EXAMPLES = ("ocin mcp", "ocin mcp --no-redact", "ocin mcp --demo")
_DEFAULT_WAIT = 25


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--wait",
        type=options.count,
        default=_DEFAULT_WAIT,
        metavar="SECONDS",
        help=f"after this long, ask the agent to call again (default {_DEFAULT_WAIT})",
    )


def run(args: Namespace, history: History, console: Console) -> int:
    import signal

    from opencode_introspect.mcp.server import serve

    # As an exception, Ctrl-C would wait for the SDK's thread that is reading stdin.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if is_terminal(sys.stdin):
        console.hint("This waits for an MCP client; Ctrl-D ends it. To set one up: ocin install")
    # The server opens a history of its own, whose warnings and progress go to the client.
    serve(args.source, demo=args.demo, redact=args.redact is not False, wait_seconds=args.wait)
    return 0
