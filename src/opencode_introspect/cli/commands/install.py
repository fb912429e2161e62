"""Give agents the history, and fill the archive automatically.

  skill   teaches Claude Code and OpenCode when and how to use ocin
  mcp     adds `ocin mcp` to their config files, keeping comments and order
  plugin  has OpenCode archive a session each time it goes idle
  timer   archives once a day, with systemd, cron, launchd or Task Scheduler

It shows the plan, and acts only with --apply. Running it again is safe, and
brings everything up to date after ocin has moved or been upgraded.
"""

from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import options
from opencode_introspect.cli.console import Console
from opencode_introspect.errors import InvalidInputError
from opencode_introspect.history import History
from opencode_introspect.install.results import SETUP_PARTS, SetupReport
from opencode_introspect.render.install import setup_lines
from opencode_introspect.support.folders import tilde

EXAMPLES = ("ocin install", "ocin install --apply", "ocin install plugin timer --apply")


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"{', '.join(SETUP_PARTS)} (default: all)")
    add("--apply", action="store_true", help="carry the plan out")
    options.add_json(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    report = history.install(args.parts, apply=args.apply)
    after = "Restart OpenCode and Claude Code. To archive what is there now: ocin sync"
    return present(report, args, console, after)


def present(report: SetupReport, args: Namespace, console: Console, after: str) -> int:
    """`after` is what to say once something has changed."""
    if args.json:
        console.json(report)
    else:
        console.lines(setup_lines(console.style, report))
        if any(step.changes for step in report.actions):
            console.hint(after if report.applied else "This is the plan. To act, add --apply.")
        else:
            console.hint("Nothing to change.")
    if failed := [tilde(step.target) for step in report.actions if step.action == "fail"]:
        raise InvalidInputError(
            f"Cannot change {' or '.join(failed)}. The other steps do not depend on that. "
            "Mend what is named above, then run the command again."
        )
    return 0
