"""Find out why sessions are missing, and how to get them back.

Shows the stores of OpenCode and Claude Code and the archive, and checks every
known cause. Each finding names the command that fixes it. If you name a
session, doctor says why its app does not show or continue that one.

It changes nothing in the apps. The exit status is 1 if it finds an error.
"""

from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import options, repair_output
from opencode_introspect.cli.console import Console
from opencode_introspect.history import History
from opencode_introspect.render import recovery
from opencode_introspect.support import words

EXAMPLES = ("ocin doctor", "ocin doctor 6Rvg0ky4", "ocin doctor --deep")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="SESSION", help="check only this session")
    parser.add_argument(
        "--deep", action="store_true", help="check every page of the archive and the database"
    )
    parser.add_argument(
        "--dismiss",
        choices=["archive-damaged"],
        metavar="CODE",
        help="accept the loss that the finding archive-damaged reports",
    )
    repair_output.add_opencode(parser)
    options.add_json(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    if args.dismiss:
        dismissed = words.count(history.dismiss_damage(), "session")
        console.hint(f"Dismissed the damage to {dismissed}. `show` still marks the gaps.")
    diagnosis = history.doctor(args.name, deep=args.deep, opencode=args.opencode)
    if args.json:
        console.json(diagnosis)
    else:
        console.lines(recovery.diagnosis_lines(console.style, diagnosis))
        console.hint(recovery.verdict(diagnosis))
    return 1 if diagnosis.has_errors else 0
