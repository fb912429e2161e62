"""Show cost and tokens, or one session's context.

Each model call counts once: also in a fork, a subagent, an undone turn, or a
session that only the archive has. COST is what OpenCode recorded. Where that
is 0 and the model's price is known, ESTIMATE has its list price. Days are
local, and the filters choose single calls. By tool it shows no cost, but each
tool's calls, failures and size of output.

With --session and no --by, it charts the context at each model call, with
compactions, cache misses, and the tool outputs and files that filled it most.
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
        *("-n", "--limit"),
        type=options.count,
        metavar="N",
        help=f"only the N latest or dearest rows; for a context, the N largest outputs and files "
        f"(default {FILLERS_LIMIT}); 0 for all",
    )
    forms = parser.add_mutually_exclusive_group()
    forms.add_argument("--json", action="store_true", help="print one JSON value")
    forms.add_argument("--csv", action="store_true", help="print the rows as CSV")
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
    from opencode_introspect.render import context, usage

    if args.csv:
        from opencode_introspect.render.as_csv import csv_lines

        if isinstance(report, ContextReport):
            records = context.context_records(report)
        else:
            records = usage.usage_records(report)
        console.write("".join(f"{line}\n" for line in csv_lines(*records)))
    elif isinstance(report, ContextReport):
        console.lines(context.context_lines(console.style, report))
    elif report.rows:
        console.lines(usage.usage_lines(console.style, report))
    else:
        filtered = any(options.filters(args).values())
        call = "tool call" if report.by == "tool" else "model call"
        console.hint(f"No {call} passes these filters." if filtered else f"No {call}s.")
    for note in () if args.csv else usage.usage_notes(report):
        console.hint(note)
    if isinstance(report, UsageReport) and report.rows and not args.csv:
        if len(report.rows) == args.limit:
            console.hint("The total covers all rows; --limit 0 shows them.")
        if short_id := report.rows[0].short_id:
            console.hint(f"See one's context: {options.again(args)} usage --session {short_id}")
