"""Set up agent access and automatic archiving.

  skill   teaches Claude Code and OpenCode when and how to use ocin
  mcp     adds `ocin mcp` to their config files, keeping comments and order
  plugin  makes OpenCode archive a session each time it goes idle
  hooks   make Claude Code archive a session after each turn
  timer   archives once a day, with systemd, cron, launchd or Task Scheduler
  mirror  with --mirror DIR, runs `ocin mirror DIR` whenever those archive

If you use only one of the two apps, the other gets nothing. Only shows the plan
until you add --apply. It is safe to run again. Do that after you move or
upgrade ocin.
"""

from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import options
from opencode_introspect.cli.console import Console
from opencode_introspect.errors import InvalidInputError
from opencode_introspect.history import History
from opencode_introspect.install.results import SETUP_PARTS, SetupReport
from opencode_introspect.render.install import setup_lines
from opencode_introspect.support.folders import tilde

EXAMPLES = (
    "ocin install",
    "ocin install --apply",
    "ocin install hooks timer --apply",
    "ocin install --mirror ~/Sync/ocin --apply",
)


def configure(parser: ArgumentParser) -> None:
    add_parts(parser)
    parser.add_argument("--mirror", metavar="DIR", help="also mirror the archive to this folder")


def add_parts(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"{', '.join(SETUP_PARTS)} (default: all)")
    add("--apply", action="store_true", help="make the changes; without this, only show the plan")
    options.add_json(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    report = history.install(args.parts, mirror=args.mirror, apply=args.apply)
    next_step = "Restart OpenCode and Claude Code. To archive what is there now: ocin sync"
    return print_report(report, args, console, next_step)


def print_report(report: SetupReport, args: Namespace, console: Console, next_step: str) -> int:
    """Print the steps and return the exit status. `next_step` is the hint after a change."""
    if args.json:
        console.json(report)
    else:
        console.lines(setup_lines(console.style, report))
        if any(step.changes for step in report.actions):
            console.hint(next_step if report.applied else "This is the plan. To act, add --apply.")
        else:
            console.hint("Nothing to change.")
    if failed := [tilde(step.target) for step in report.actions if step.action == "fail"]:
        raise InvalidInputError(
            f"Cannot change {' or '.join(failed)}. The other steps do not depend on that. "
            "Fix the problem shown above, then run the command again."
        )
    return 0
