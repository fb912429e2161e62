"""Assess the agent's work, with evidence.

With a session, shows what each turn asked, changed, checked and said. The
findings follow, worst first. Each has a handle that `ocin show` opens.

Without a session, lists the sessions that need a look. It also shows the rates
of findings and errors for each model and agent.
"""

from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import options
from opencode_introspect.cli.console import Console
from opencode_introspect.history import LIST_LIMIT, History

EXAMPLES = (
    "ocin review latest",
    "ocin review latest --project . --last 3",
    "ocin review --since 1w",
    "ocin review --model sonnet --json",
)


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("name", nargs="?", metavar="SESSION", help="the session (default: an overview of all)")
    add("--full", action="store_true", help="list every file, check and todo of a turn")
    add("--last", type=options.count, default=0, metavar="N", help="only the last N turns")
    options.add_limit(parser, LIST_LIMIT, "sessions in the overview")
    options.add_json(parser)
    options.add_filters(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    filters = options.filters(args)
    name = filters.pop("session") if args.name is None else args.name
    if name is None:
        return _print_overview(args, history, console)
    review = history.review(name, **filters)
    if turns := review.turns[-args.last :]:
        findings = tuple(f for f in review.findings if f.turn >= turns[0].number)
        review = review._replace(turns=turns, findings=findings)
    if args.json:
        console.json(review)
        return 0

    from opencode_introspect.render.review import review_lines

    console.lines(review_lines(console.style, review, full=args.full))
    if review.findings:
        command = f"{options.command_prefix(args)} show {review.findings[0].handle}"
        console.hint(f"See the evidence: {command}")
    return 0


def _print_overview(args: Namespace, history: History, console: Console) -> int:
    overview = history.review_all(limit=args.limit, **options.filters(args))
    if args.json:
        console.json(overview)
        return 0
    if not overview.reviewed:
        console.hint(
            "No session passes these filters. "
            f"See what there is: {options.command_prefix(args)} list"
        )
        return 0

    from opencode_introspect.render.review import overview_lines
    from opencode_introspect.support import words

    console.lines(overview_lines(console.style, overview))
    hint = f"{words.count(overview.reviewed, 'session')} reviewed, {overview.flagged:,} flagged."
    if overview.sessions:
        worst = overview.sessions[0].session
        hint += f" Read one: {options.command_prefix(args)} review {worst.short_id}"
    console.hint(hint)
    if len(overview.sessions) < overview.flagged:
        console.hint(f"Stopped at {args.limit}; --limit 0 lists all.")
    return 0
