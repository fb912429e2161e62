"""Find out why sessions are missing, and what brings them back.

It shows OpenCode's stores and the archive, and checks every known cause. Each
finding names its fix. Given a session, it says why OpenCode does not show that
one. It changes nothing in OpenCode, and exits with 1 if it finds an error.
"""

from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import options, repair_output
from opencode_introspect.cli.console import Console
from opencode_introspect.history import History
from opencode_introspect.render import recovery
from opencode_introspect.support import words

EXAMPLES = ("ocin doctor", "ocin doctor 6Rvg0ky4", "ocin doctor --deep")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="SESSION", help="ask about this one only")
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
    found = history.doctor(args.name, deep=args.deep, opencode=args.opencode)
    if args.json:
        console.json(found)
    else:
        console.lines(recovery.diagnosis(found, console.style))
        console.hint(recovery.verdict(found))
    return int(found.has_errors)
