"""Assess the agent's work, with evidence.

With a session, shows what each turn asked, changed, checked and said. The
findings follow, worst first. Each has a handle that `ocin show` opens.

With several sessions, or with --all, compares them. Each gets a row: its model
and variant, ending, last checks, findings, time and cost.

Without a session, lists the sessions that need a look. --errors instead groups
the failed calls and refused permissions by cause.
"""

from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import options
from opencode_introspect.cli.console import Console
from opencode_introspect.errors import InvalidInputError
from opencode_introspect.history import LIST_LIMIT, History

EXAMPLES = (
    "ocin review latest",
    "ocin review latest --project . --last 3",
    "ocin review --since 1w",
    "ocin review --all --since today --project .",
    "ocin review --errors --since 1w",
    "ocin review --rates --json",
)


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("names", nargs="*", metavar="SESSION", help="the sessions (default: an overview of all)")
    view = parser.add_mutually_exclusive_group().add_argument
    view("--all", action="store_true", help="compare the sessions that pass the filters")
    view("--errors", action="store_true", help="group failed and refused calls by cause")
    view("--rates", action="store_true", help="add rates for each model and agent to the overview")
    add("--full", action="store_true", help="list every file, check and todo of a turn")
    add("--last", type=options.count, default=0, metavar="N", help="only the last N turns")
    options.add_limit(parser, LIST_LIMIT, "sessions or causes")
    options.add_json(parser)
    options.add_filters(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    filters = options.filters(args)
    names = args.names or list(filter(None, [filters.pop("session")]))
    if args.errors:
        return _print_errors(args, history, console)
    if args.all or len(names) > 1:
        return _print_comparison(args, history, console)
    if not names:
        return _print_overview(args, history, console)
    if args.rates:
        raise InvalidInputError("--rates adds to the overview, so it takes no SESSION.")
    review = history.review(names[0], **filters)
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


def _print_errors(args: Namespace, history: History, console: Console) -> int:
    filters = options.filters(args)
    if len(args.names) > 1:
        raise InvalidInputError("--errors takes one SESSION at most. Choose several with filters.")
    if args.names:
        filters["session"] = args.names[0]
    report = history.errors(limit=args.limit, **filters)
    if args.json:
        console.json(report)
        return 0

    from opencode_introspect.render.review_tables import error_lines, error_totals

    console.lines(error_lines(console.style, report))
    hint = error_totals(report)
    if report.causes:
        hint += f" See one: {options.command_prefix(args)} show {report.causes[0].handle}"
    console.hint(hint)
    if len(report.causes) < report.total_causes:
        console.hint(f"Stopped at {args.limit}; --limit 0 lists all.")
    return 0


def _print_comparison(args: Namespace, history: History, console: Console) -> int:
    compared = history.compare(args.names, limit=args.limit, **options.filters(args))
    if args.json:
        console.json(compared)
        return 0
    if not compared:
        console.hint(_no_session(args))
        return 0

    from opencode_introspect.render.review_tables import comparison_lines

    console.lines(comparison_lines(console.style, compared))
    console.hint(f"Read one: {options.command_prefix(args)} review {compared[0].session.short_id}")
    if not args.names and len(compared) == args.limit:
        console.hint(f"Stopped at {args.limit}; --limit 0 lists all.")
    return 0


def _no_session(args: Namespace) -> str:
    return (
        f"No session passes these filters. See what there is: {options.command_prefix(args)} list"
    )


def _print_overview(args: Namespace, history: History, console: Console) -> int:
    from opencode_introspect.render.review import overview_lines
    from opencode_introspect.review.results import Overview
    from opencode_introspect.support import words

    def preview(so_far: Overview) -> None:
        if so_far.sessions:
            console.preview(overview_lines(console.style, so_far))

    overview = history.review_all(
        limit=args.limit,
        on_partial=preview if console.can_preview and not args.json else None,
        **options.filters(args),
    )
    if args.json:
        console.json(overview)
        return 0
    if not overview.reviewed:
        console.hint(_no_session(args))
        return 0
    console.lines(overview_lines(console.style, overview, rates=args.rates))
    hint = f"{words.count(overview.reviewed, 'session')} reviewed, {overview.flagged:,} flagged."
    if overview.total_unfinished:
        hint += f" {overview.total_unfinished:,} more did not finish."
    if overview.sessions:
        worst = overview.sessions[0].session
        hint += f" Read one: {options.command_prefix(args)} review {worst.short_id}"
    console.hint(hint)
    if len(overview.sessions) < overview.flagged or (
        len(overview.unfinished) < overview.total_unfinished
    ):
        console.hint(f"Stopped at {args.limit}; --limit 0 lists all.")
    return 0
