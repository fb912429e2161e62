"""Options that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from opencode_introspect.model.filters import FilterOptions


def count(text: str) -> int:
    """Parse an argument that must be a whole number, 0 or more."""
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
    add(
        "--project",
        metavar="TEXT",
        help="a folder, a project's name or part of its path; . for the current project",
    )
    add("--since", metavar="WHEN", help="from this time on, such as 2026-12-01, yesterday, 3d, 12h")
    add("--until", metavar="WHEN", help="up to this time; a date includes that whole day")
    add("--model", metavar="TEXT", help="a model's name, or part of provider/model")
    add("--agent", metavar="NAME", help="an agent, such as build or plan")
    add("--app", metavar="NAME", help="the app that a session ran in: opencode or claude-code")
    add("--machine", metavar="NAME", help="the machine that a session is from")
    add("--session", metavar="SESSION", help="an id or a part of one, words of a title, or latest")


def filters(args: Namespace) -> FilterOptions:
    """Collect the filter options, to pass to a `History` method."""
    return FilterOptions(
        project=args.project,
        since=args.since,
        until=args.until,
        model=args.model,
        agent=args.agent,
        app=args.app,
        machine=args.machine,
        session=args.session,
    )


def command_prefix(args: Namespace) -> str:
    """Return `ocin` with this run's `--source` and `--demo`, to start a command in a hint."""
    from opencode_introspect.support import command_lines

    words = ["ocin"]
    for path in args.source:
        words += ["--source", path]
    if args.demo:
        words.append("--demo")
    return command_lines.join(words)
