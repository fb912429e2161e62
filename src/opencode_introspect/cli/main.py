"""Run one command, and turn whatever goes wrong into a message and an exit status."""

import errno
import os
from argparse import Namespace
from collections.abc import Callable, Sequence

from opencode_introspect.cli import commands, masking, parser
from opencode_introspect.cli.console import Console
from opencode_introspect.errors import InvalidInputError, OcinError

FAILURE = 2
INTERRUPTED = 130


def main(arguments: Sequence[str]) -> int:
    console = Console()
    try:
        return _dispatch(list(arguments), console)
    except SystemExit as stop:  # After --help or --version.
        return int(stop.code or 0)
    except BrokenPipeError:
        return 0
    except KeyboardInterrupt:
        return INTERRUPTED
    except OcinError as error:
        console.error(str(error))
    except OSError as error:
        if os.name == "nt" and error.errno == errno.EINVAL and not error.filename:
            return 0  # That is how Windows tells of a closed pipe.
        subject = f"{error.filename}: " if error.filename else ""
        console.error(f"{subject}{error.strerror or error}. Fix that, and run the command again.")
    except MemoryError:
        console.error("Ran out of memory. Nothing is lost. Free some, and run the command again.")
    except Exception as error:
        if os.environ.get("OCIN_DEBUG"):
            raise
        console.error(
            f"A bug in ocin stopped this command ({type(error).__name__}: {error}). Please report "
            "it, with what the command prints when OCIN_DEBUG=1 is set."
        )
    finally:
        console.close()
    return FAILURE


def _dispatch(arguments: list[str], console: Console) -> int:
    name = _take_command(arguments)
    if name == "help":
        name, arguments = _take_command(arguments), ["--help"]
    if name is None:
        top = parser.top_parser()
        top.parse_args(arguments)
        console.write(top.format_help())
        return 0
    if name not in commands.NAMES:
        raise _unknown(name)
    args = parser.command_parser(name).parse_args(arguments)
    run = _run_masked if masking.is_on(args) else _run
    return run(name, args, console)


def _run(name: str, args: Namespace, console: Console) -> int:
    from opencode_introspect.history import History

    with History.open(
        args.source, demo=args.demo, on_warning=_once(console.warn), on_progress=console.progress
    ) as history:
        return int(parser.load(name).run(args, history, console))


def _run_masked(name: str, args: Namespace, console: Console) -> int:
    from opencode_introspect.masked_history import MaskedHistory

    def warn(message: str) -> None:
        console.warn(history.mask_message(message))

    with MaskedHistory.open(
        args.source, demo=args.demo, on_warning=_once(warn), on_progress=console.progress
    ) as history:
        status = int(parser.load(name).run(args, history, console))
    if history.masked and args.redact is None:
        console.hint("Secrets are masked, as an agent runs this command.")
    return status


def _once(warn: Callable[[str], None]) -> Callable[[str], None]:
    """A command may ask the history several questions, and each may give the same warning."""
    given = set()

    def warn_once(message: str) -> None:
        if message not in given:
            given.add(message)
            warn(message)

    return warn_once


def _take_command(arguments: list[str]) -> str | None:
    """Remove the command's name, so that options may stand before it as well as after."""
    words = [
        n
        for n, word in enumerate(arguments)
        if word[:1] != "-" and arguments[n - 1 : n] != ["--source"]
    ]
    # A word after an option may be that option's value.
    named = (
        n for n in words if arguments[n] in commands.NAMES or n == 0 or arguments[n - 1][:1] != "-"
    )
    return arguments.pop(next(named, words[0])) if words else None


def _unknown(name: str) -> Exception:
    from difflib import get_close_matches

    guess = "".join(
        f" Did you mean `{close}`?" for close in get_close_matches(name, commands.NAMES, 1)
    )
    return InvalidInputError(f"There is no command {name!r}.{guess} See `ocin --help`.")
