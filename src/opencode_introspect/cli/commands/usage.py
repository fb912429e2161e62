"""Show cost and tokens, or what filled one session's context.

Each model call counts once. That includes calls in forks, subagents, undone
turns, and sessions that only the archive has. Filters choose single calls.
Days are in local time.

COST is what the app recorded. ESTIMATE is the list price of calls with no
recorded cost, such as all of Claude Code's. `--by variant` has a row for each
model and reasoning effort. `--by tool` shows calls, failures and output size.

With --session and no --by, says why the session cost what it did. It names the
main cause, draws the context size at each call, and lists compactions, cache
misses and the tool outputs that were paid for most.
"""

from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import options
from opencode_introspect.cli.console import Console
from opencode_introspect.history import FILLERS_LIMIT, History
from opencode_introspect.usage.results import KEYS, ContextReport, UsageReport

EXAMPLES = (
    "ocin usage --since 2w",
    "ocin usage --by model --project .",
    "ocin usage --by month --csv",
    "ocin usage --session latest",
)


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--by", choices=KEYS, metavar="KEY", help=f"{', '.join(KEYS)} (default day)")
    add(
        "-n",
        "--limit",
        type=options.count,
        metavar="N",
        help=f"only the N latest or most expensive rows; with --session, the N costliest outputs "
        f"(default {FILLERS_LIMIT}); 0 for all",
    )
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print one JSON value")
    formats.add_argument("--csv", action="store_true", help="print the rows as CSV")
    options.add_filters(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    filters = options.filters(args)
    report: UsageReport | ContextReport
    if args.session is None or args.by:
        report = history.usage(args.by or "day", limit=args.limit or 0, **filters)
    else:
        limit = FILLERS_LIMIT if args.limit is None else args.limit
        report = history.context(limit=limit, **filters)
    if args.json:
        console.json(report)
    else:
        _print(args, report, console)
    if report.skipped:
        from opencode_introspect.render.usage import skipped_note

        console.warn(skipped_note(report))
    return 0


def _print(args: Namespace, report: UsageReport | ContextReport, console: Console) -> None:
    """Print a report as CSV, or as text followed by hints."""
    from opencode_introspect.render import usage

    if args.csv:
        from opencode_introspect.render.as_csv import csv_lines

        if isinstance(report, ContextReport):
            from opencode_introspect.render.context import context_records

            records = context_records(report)
        else:
            records = usage.usage_records(report)
        console.write("".join(f"{line}\n" for line in csv_lines(*records)))
    elif isinstance(report, ContextReport):
        from opencode_introspect.render.context import context_lines

        console.lines(context_lines(console.style, report))
    elif report.rows:
        console.lines(usage.usage_lines(console.style, report))
    else:
        filtered = any(options.filters(args).values())
        call = "tool call" if report.by == "tool" else "model call"
        console.hint(f"No {call} passes these filters." if filtered else f"No {call}s.")
    if args.csv:
        return
    for note in usage.usage_notes(report):
        console.hint(note)
    if isinstance(report, UsageReport) and report.rows:
        if len(report.rows) == args.limit:
            console.hint("The total covers all rows; --limit 0 shows them.")
        if short_id := report.rows[0].short_id:
            console.hint(
                f"See one's context: {options.command_prefix(args)} usage --session {short_id}"
            )
