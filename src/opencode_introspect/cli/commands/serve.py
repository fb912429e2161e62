"""Browse the history in a web browser.

The viewer shows sessions, search, transcripts, usage, files and health. It
only reads. Ctrl-C stops it.

Only this computer can connect, and only at the printed address. That address
contains a new secret each time.
"""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import suppress

from opencode_introspect.cli.console import Console
from opencode_introspect.errors import NoDataError, SourceError
from opencode_introspect.history import History

EXAMPLES = ("ocin serve", "ocin --demo serve", "ocin serve --port 8000 --no-open")
_DEFAULT_PORT, _MAX_PORT = 4747, 65535


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) <= _MAX_PORT):
        raise ArgumentTypeError(f"{text!r} is not a port; give 0 to {_MAX_PORT}")
    return int(text)


def configure(parser: ArgumentParser) -> None:
    help_text = f"the port; 0 for any (default: {_DEFAULT_PORT}, or any if that is busy)"
    parser.add_argument("--port", type=_port, metavar="N", help=help_text)
    parser.add_argument("--no-open", action="store_true", help="do not open a browser")


def run(args: Namespace, history: History, console: Console) -> int:
    from opencode_introspect.web.server import Viewer, listen

    ports = [_DEFAULT_PORT, 0] if args.port is None else [args.port]
    with listen(ports) as listener:
        viewer = Viewer(history, listener)
        try:
            viewer.prepare()
        except (NoDataError, SourceError) as error:
            if args.source:
                raise
            console.warn(str(error))  # The pages say what to do.
        with suppress(KeyboardInterrupt):
            console.write(f"{viewer.address}\n")
            console.hint("The viewer is at this address. Keep it to yourself. Ctrl-C stops it.")
            viewer.run(open_browser=not args.no_open)
    return 0
