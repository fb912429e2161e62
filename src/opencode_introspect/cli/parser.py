"""Build argument parsers: one command's to run it, or all of them for help and completion."""

import argparse
import sys
from types import ModuleType
from typing import Any, NoReturn

from opencode_introspect import __version__
from opencode_introspect.cli import commands, masking
from opencode_introspect.cli.console import terminal_size
from opencode_introspect.errors import InvalidInputError

_ABOUT = "Read, search, assess and recover your OpenCode and Claude Code sessions."
_EPILOG = """\
examples:
  ocin list
  ocin show latest
  ocin search "rate limit"
  ocin --demo search "rate limit"

To name a session, give its id or a part of it, words of its title, or `latest`.
Exit status: 0 done; 1 no match, or `doctor` found an error; 2 failure.
`ocin COMMAND --help` explains a command."""


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str, **_: Any) -> None:
        # Without a given width, argparse imports shutil, which imports three compression modules.
        super().__init__(prog, width=min(terminal_size(sys.stdout)[0], 100) - 2)


class Parser(argparse.ArgumentParser):
    """An argument parser that raises `InvalidInputError`, with advice for common mistakes."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(formatter_class=_Formatter, allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        is_unrecognized = message.startswith("unrecognized arguments: ")
        has_filters = "--project" in self._option_string_actions
        if is_unrecognized and has_filters and " -" not in message:
            message += ". To choose sessions, use --project TEXT or --session ID"
        elif "QUERY" in message or (is_unrecognized and self.prog == "ocin search"):
            message += ". Put -- before a query that starts with a dash"
        raise InvalidInputError(f"{message}. See `{self.prog} --help`.")


def load(name: str) -> ModuleType:
    """Import a command's module."""
    return __import__(f"{commands.__name__}.{name}", fromlist=["run"])


def _add_sources(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("where to read").add_argument
    add(
        "--source",
        action="append",
        default=[],
        metavar="PATH",
        help="read this data folder, database, transcript or export; can be repeated",
    )
    add("--demo", action="store_true", help="read the built-in sample history")


def _configure_command(parser: argparse.ArgumentParser, name: str) -> None:
    """Give a parser the help text and the arguments of one command."""
    module = load(name)
    parser.description = module.__doc__
    parser.epilog = "examples:\n" + "\n".join(f"  {line}" for line in module.EXAMPLES)
    module.configure(parser)
    masking.add_option(parser, name)
    _add_sources(parser)


def command_parser(name: str) -> Parser:
    parser = Parser(prog=f"ocin {name}")
    _configure_command(parser, name)
    return parser


def summary(name: str) -> str:
    """Return the first line of a command's help."""
    return (load(name).__doc__ or "").partition("\n")[0]


def top_parser() -> Parser:
    """Build the parser for a command line that names no command."""
    listing = [_ABOUT]
    for question, names in commands.GROUPS.items():
        listing += ["", question, *(f"  {name:12}{summary(name)}" for name in names)]
    parser = Parser(
        prog="ocin", usage="ocin COMMAND [OPTIONS]", description="\n".join(listing), epilog=_EPILOG
    )
    parser.add_argument("--version", action="version", version=f"ocin {__version__}")
    _add_sources(parser)
    return parser


def full_parser() -> Parser:
    """Build a parser with every command in it, for shell completion."""
    parser = top_parser()
    parser.usage = None
    subparsers = parser.add_subparsers(parser_class=Parser)
    for name in commands.NAMES:
        _configure_command(subparsers.add_parser(name, help=summary(name)), name)
    return parser
