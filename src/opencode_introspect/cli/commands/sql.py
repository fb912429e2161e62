"""Ask the history in SQL.

The views are sessions, messages, parts, tool_calls and usage, the same for every
OpenCode generation. With no query it lists their columns. The dialect is
SQLite's. A query can only read. The filters choose the sessions that the views
hold, and make a query over their messages quicker.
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
    answer = history.sql(_COLUMNS if query is None else query, **options.filters(args))
    if args.json:
        console.json(sql_result.records(answer))
    elif args.csv:
        from opencode_introspect.render.as_csv import csv_lines

        console.lines(csv_lines(*answer))
    else:
        lines, cut = sql_result.table_lines(console.style, answer)
        console.lines(lines)
        whole = " Long values are cut; --json and --csv have them whole."
        console.hint(f"{words.count(len(answer.rows), 'row')}.{whole * cut}")
    return 0
