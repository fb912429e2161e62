"""Remove what `install` set up.

Each config file goes back to how it was, and keeps the changes that you made
since. The archive stays. Only shows the plan until you add --apply.
"""

from argparse import Namespace

from opencode_introspect.cli.commands import install
from opencode_introspect.cli.console import Console
from opencode_introspect.history import History

EXAMPLES = ("ocin uninstall", "ocin uninstall --apply", "ocin uninstall timer --apply")

configure = install.add_parts


def run(args: Namespace, history: History, console: Console) -> int:
    report = history.uninstall(args.parts, apply=args.apply)
    return install.print_report(report, args, console, "The archive is untouched.")
