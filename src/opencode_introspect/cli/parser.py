"""Build argument parsers: one command's to run it, or all of them for help and completion."""

import argparse
import sys
from types import ModuleType
from typing import Any, NoReturn

from opencode_introspect import __version__
from opencode_introspect.cli import commands, masking
from opencode_introspect.cli.console import terminal_size
from opencode_introspect.errors import InvalidInputError

_ABOUT = "Read, search, assess and recover your OpenCode sessions."
_ENDING = """\
examples:
  ocin list
  ocin show latest
  ocin search "rate limit"
  ocin --demo search "rate limit"

A session is named by its id, a unique piece of it, its slug, or `latest`.
Exit status: 0 done; 1 no match, or `doctor` found an error; 2 failure.
`ocin COMMAND --help` explains a command."""


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str, **_: Any) -> None:
        # Left to find the width itself, argparse imports shutil and with it three compressors.
        super().__init__(prog, width=min(terminal_size(sys.stdout)[0], 100) - 2)


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(formatter_class=_Formatter, allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        if (
            "--project" in self._option_string_actions
            and message.startswith("unrecognized arguments: ")
            and " -" not in message
        ):
            message += ". To choose sessions, use --project TEXT or --session ID"
        elif "QUERY" in message or (
            self.prog == "ocin search" and message.startswith("unrecognized")
        ):
            message += ". Put -- before a query that starts with a dash"
        raise InvalidInputError(f"{message}. See `{self.prog} --help`.")


def load(name: str) -> ModuleType:
    return __import__(f"{commands.__name__}.{name}", fromlist=["run"])


def _add_sources(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("where to read").add_argument
    add(
        "--source",
        action="append",
        default=[],
        metavar="PATH",
        help="read this data folder, database, export or folder of exports instead; repeatable",
    )
    add("--demo", action="store_true", help="read the sample history instead")


def _fill(parser: argparse.ArgumentParser, name: str) -> None:
    module = load(name)
    parser.description = module.__doc__
    parser.epilog = "examples:\n" + "\n".join(f"  {line}" for line in module.EXAMPLES)
    module.configure(parser)
    masking.add_option(parser, name)
    _add_sources(parser)


def command_parser(name: str) -> Parser:
    parser = Parser(prog=f"ocin {name}")
    _fill(parser, name)
    return parser


def summary(name: str) -> str:
    return (load(name).__doc__ or "").partition("\n")[0]


def top_parser() -> Parser:
    """The parser for a command line that names no command."""
    listing = [_ABOUT]
    for question, names in commands.GROUPS.items():
        listing += ["", question, *(f"  {name:12}{summary(name)}" for name in names)]
    parser = Parser(
        prog="ocin", usage="ocin COMMAND [OPTIONS]", description="\n".join(listing), epilog=_ENDING
    )
    parser.add_argument("--version", action="version", version=f"ocin {__version__}")
    _add_sources(parser)
    return parser


def whole_parser() -> Parser:
    parser = top_parser()
    parser.usage = None
    subparsers = parser.add_subparsers(parser_class=Parser)
    for name in commands.NAMES:
        _fill(subparsers.add_parser(name, help=summary(name)), name)
    return parser
