"""Options that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from opencode_introspect.model.filters import FilterOptions


def count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a count; give 0 or more")
    return int(text)


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON value")


def add_limit(parser: ArgumentParser, default: int, things: str) -> None:
    help_text = f"at most N {things}; 0 for all (default {default})"
    parser.add_argument("-n", "--limit", type=count, default=default, metavar="N", help=help_text)


def add_filters(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("filters").add_argument
    add("--project", metavar="TEXT", help="part of the directory, or . for the project around here")
    add("--since", metavar="WHEN", help="from this time on: 2026-12-01, yesterday, 3d, 12h")
    add("--until", metavar="WHEN", help="up to this time; a day counts to its end")
    add("--model", metavar="TEXT", help="part of provider/model")
    add("--agent", metavar="NAME", help="an agent, such as build or plan")
    add("--machine", metavar="NAME", help="the machine that a session is from")
    add("--session", metavar="SESSION", help="an id, a unique piece of one, a slug, or latest")


def filters(args: Namespace) -> FilterOptions:
    return FilterOptions(
        project=args.project,
        since=args.since,
        until=args.until,
        model=args.model,
        agent=args.agent,
        machine=args.machine,
        session=args.session,
    )


def again(args: Namespace) -> str:
    """How to start another command that reads the same history."""
    if not args.source:
        return "ocin --demo" if args.demo else "ocin"
    import shlex

    sources = [word for path in args.source for word in ("--source", path)]
    return shlex.join(["ocin", *sources, *["--demo"] * args.demo])
