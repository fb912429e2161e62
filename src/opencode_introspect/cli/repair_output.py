"""What the commands that write to OpenCode share."""

from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import options
from opencode_introspect.cli.console import Console
from opencode_introspect.errors import OcinError
from opencode_introspect.recovery.results import Repair
from opencode_introspect.render import recovery


def add_opencode(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--opencode", metavar="PATH", help="OpenCode's program, if it is not the one on PATH"
    )


def add_apply(parser: ArgumentParser) -> None:
    parser.add_argument("--apply", action="store_true", help="carry the plan out")
    options.add_json(parser)


def report(
    args: Namespace,
    console: Console,
    repair: Repair,
    idle: str,
    done: str = "Done. To reverse it: ocin undo",
) -> int:
    """Print a plan or its outcome. `idle` says that there is nothing to do, `done` what is next."""
    if args.json:
        console.json(repair)
    else:
        console.lines(
            [idle] * (not (repair.actions or repair.left)) + recovery.plan(repair, console.style)
        )
        if repair.actions and not repair.left:
            console.hint(
                done if repair.applied else "Nothing was changed. To do this, add --apply."
            )
    if repair.left:
        raise OcinError("Not all of it is back in OpenCode. The notes say why.")
    return 0
