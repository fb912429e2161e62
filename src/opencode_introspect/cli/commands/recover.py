"""Bring lost sessions back into OpenCode and Claude Code.

Plans every fix that needs no decision from you. It can:

  - rebuild a wiped, missing or corrupt database
  - bring in sessions from stores that OpenCode no longer reads
  - put sessions in the project where OpenCode looks for them
  - fix records that OpenCode refuses to load
  - repair damaged JSON files
  - give a Claude Code session its lost start or its last turns back
  - revive sessions whose history the provider refuses

It skips sessions that you may have deleted on purpose, and those that Claude
Code's clean-up deleted. Use `restore` for those.
Only shows the plan until you add --apply.
"""

from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import repair_output
from opencode_introspect.cli.console import Console
from opencode_introspect.history import History

EXAMPLES = (
    "ocin recover",
    "ocin recover --apply",
    "ocin recover 6Rvg0ky4 --apply",
    "ocin recover --apply --opencode ~/.opencode/bin/opencode",
)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "names", nargs="*", metavar="SESSION", help="fix only these, even if they seem abandoned"
    )
    repair_output.add_opencode(parser)
    repair_output.add_apply(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    repair = history.recover(args.names, apply=args.apply, opencode=args.opencode)
    return repair_output.report(args, console, repair, "Nothing to recover.")
