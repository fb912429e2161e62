"""Bring lost sessions back into OpenCode.

It plans every fix that needs nothing more from you: it rebuilds a wiped,
missing or corrupt database, takes in sessions that are stranded elsewhere,
files sessions where OpenCode looks for them, and mends records that it refuses.
What you may have deleted on purpose is left to `restore`. It only shows the
plan until you add --apply.
"""

from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import repair_output
from opencode_introspect.cli.console import Console
from opencode_introspect.history import History

EXAMPLES = (
    "ocin recover",
    "ocin recover --apply",
    "ocin recover --apply --opencode ~/.opencode/bin/opencode",
)


def configure(parser: ArgumentParser) -> None:
    repair_output.add_opencode(parser)
    repair_output.add_apply(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    repair = history.recover(apply=args.apply, opencode=args.opencode)
    return repair_output.report(args, console, repair, "Nothing to recover.")
