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
    """Run the command that `arguments` name, and return its exit status."""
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
            return 0  # This is how Windows reports a closed pipe.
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
    """Parse the arguments, then print help or run the command."""
    name = _take_command(arguments)
    if name == "help":
        name, arguments = _take_command(arguments), ["--help"]
    if name is None:
        top = parser.top_parser()
        top.parse_args(arguments)
        console.write(top.format_help())
        return 0
    if name not in commands.NAMES:
        raise _unknown_command_error(name)
    args = parser.command_parser(name).parse_args(arguments)
    run = _run_masked if masking.is_on(args) else _run
    return run(name, args, console)


def _run(name: str, args: Namespace, console: Console) -> int:
    from opencode_introspect.history import History

    with History.open(
        args.source,
        demo=args.demo,
        on_warning=_without_repeats(console.warn),
        on_progress=console.progress,
    ) as history:
        return int(parser.load(name).run(args, history, console))


def _run_masked(name: str, args: Namespace, console: Console) -> int:
    """Run a command with secrets masked in its results and its warnings."""
    from opencode_introspect.masked_history import MaskedHistory

    def warn(message: str) -> None:
        console.warn(history.mask_message(message))

    with MaskedHistory.open(
        args.source, demo=args.demo, on_warning=_without_repeats(warn), on_progress=console.progress
    ) as history:
        status = int(parser.load(name).run(args, history, console))
    if history.masked and args.redact is None:
        console.hint("Secrets are masked because an agent runs this command.")
    return status


def _without_repeats(warn: Callable[[str], None]) -> Callable[[str], None]:
    """Wrap `warn` to drop repeats. Several `History` calls may give the same warning."""
    seen = set()

    def warn_once(message: str) -> None:
        if message not in seen:
            seen.add(message)
            warn(message)

    return warn_once


def _take_command(arguments: list[str]) -> str | None:
    """Remove the command's name from `arguments` and return it. Options may come before it."""
    candidates = []
    for n, word in enumerate(arguments):
        previous = arguments[n - 1] if n else ""
        if word.startswith("-") or previous == "--source":
            continue
        # An unknown word after an option may be that option's value, so keep looking.
        if word in commands.NAMES or not previous.startswith("-"):
            return arguments.pop(n)
        candidates.append(n)
    return arguments.pop(candidates[0]) if candidates else None


def _unknown_command_error(name: str) -> Exception:
    from difflib import get_close_matches

    similar = get_close_matches(name, commands.NAMES, n=1)
    guess = f" Did you mean `{similar[0]}`?" if similar else ""
    return InvalidInputError(f"There is no command {name!r}.{guess} See `ocin --help`.")
