"""Decide whether a command masks secrets. When an agent runs it, the output goes to a model."""

import os
from argparse import ArgumentParser, BooleanOptionalAction, Namespace

# OpenCode sets the first and Claude Code the second for their shells. Many agents set the third.
AGENT_VARIABLES = ("OPENCODE", "CLAUDECODE", "AI_AGENT")
# Every other command may print a session's text, if only a title.
_WITHOUT_SESSION_TEXT = ("serve", "sync", "backup", "install", "uninstall", "completion")


def add_option(parser: ArgumentParser, command: str) -> None:
    """Add `--redact` and `--no-redact`, if the command can print a session's text."""
    if command in _WITHOUT_SESSION_TEXT:
        parser.set_defaults(redact=False)
        return
    parser.add_argument(
        "--redact",
        action=BooleanOptionalAction,
        help="mask secrets in the output (default: only when an agent runs the command)",
    )


def is_on(args: Namespace) -> bool:
    """Return whether to mask: as the option says, or else if an agent runs the command."""
    if args.redact is not None:
        return bool(args.redact)
    return is_run_by_agent()


def is_run_by_agent() -> bool:
    return any(os.environ.get(name, "") not in ("", "0", "false") for name in AGENT_VARIABLES)
