"""Query the history with SQL.

The views are sessions, messages, parts, tool_calls and usage. They are the same
for every app and version. With no query, lists their columns.

Queries use SQLite's syntax, and can only read. Filters choose the sessions in
the views, which makes a query over messages faster.
"""

import sys
from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import options
from opencode_introspect.cli.console import Console
from opencode_introspect.history import History
from opencode_introspect.support import words

EXAMPLES = (
    "ocin sql",
    'ocin sql "SELECT model, sum(cost) FROM usage GROUP BY model"',
    'ocin sql --since 1w "SELECT tool, count(*), sum(failed) FROM tool_calls GROUP BY tool"',
    "ocin sql --csv \"SELECT created, text FROM messages WHERE kind = 'prompt'\"",
)
_COLUMNS = """SELECT t.name AS view, c.name AS "column", c.type
    FROM sqlite_schema t, pragma_table_info(t.name) c ORDER BY t.rowid, c.cid"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("query", nargs="?", metavar="QUERY", help="one SELECT, or - for stdin")
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print an array of objects")
    formats.add_argument("--csv", action="store_true", help="print CSV, with a heading")
    options.add_filters(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    from opencode_introspect.render import sql_result

    query = sys.stdin.read() if args.query == "-" else args.query
    result = history.sql(_COLUMNS if query is None else query, **options.filters(args))
    if args.json:
        console.json(sql_result.rows_as_dicts(result))
    elif args.csv:
        from opencode_introspect.render.as_csv import csv_lines

        console.lines(csv_lines(*result))
    else:
        lines, was_cut = sql_result.table_lines(console.style, result)
        console.lines(lines)
        hint = f"{words.count(len(result.rows), 'row')}."
        if was_cut:
            hint += " Long values are cut; --json and --csv print them in full."
        console.hint(hint)
    return 0
