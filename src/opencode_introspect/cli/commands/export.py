"""Export sessions, with their subagents and full tool output.

With no session, exports the latest one. With filters or --all, exports every
session that passes the filters.

Markdown and HTML are for sharing, so secrets in them are masked. JSONL and
the apps' own formats are for moving data, so they are masked only if you add
--redact, or if an agent runs the command.

The format `opencode` matches the OpenCode generation (1.x or 2.x) that has the
session. `opencode-1` and `opencode-2` convert it to that generation. The format
`claude-code` is the transcript as Claude Code wrote it. An app's format holds
only that app's sessions. To change apps, use `ocin resume --in`.

The format `parquet` writes the views of `ocin sql` to a folder, by machine and
month, with secrets masked. With no session, it exports all. It needs pyarrow.
"""

import sys
from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import masking, options
from opencode_introspect.cli.console import Console
from opencode_introspect.errors import InvalidInputError
from opencode_introspect.export.results import FORMATS, Export
from opencode_introspect.history import History
from opencode_introspect.render.terminal import one_line
from opencode_introspect.support import words

EXAMPLES = (
    "ocin export latest > session.md",
    "ocin export 6Rvg0ky4 --output session.html",
    "ocin export 6Rvg0ky4 --conversation",
    "ocin export --project . --since 1w --format jsonl",
    "ocin export --all --format opencode --output sessions/",
    "ocin export --format parquet --output warehouse/",
)


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("names", nargs="*", metavar="SESSION", help="the sessions to export (default: latest)")
    add("--all", action="store_true", help="every session that passes the filters")
    add(
        "-f", "--format", help=f"{', '.join(FORMATS)} (default: from PATH's extension, or markdown)"
    )
    add("-o", "--output", metavar="PATH", help="a file, or a folder to get one file per session")
    add("--force", action="store_true", help="overwrite files that exist")
    add("--no-subagents", action="store_true", help="leave subagents' sessions out")
    add("--conversation", action="store_true", help="only what you and the model said")
    options.add_json(parser)
    options.add_filters(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    filters = options.filters(args)
    if args.all and args.names:
        raise InvalidInputError("Name sessions or give --all, not both.")
    is_printed = args.output in (None, "-")
    standard_output = None if args.json else _print
    is_parquet = (args.format or args.output or "").lower().rpartition(".")[2] == "parquet"
    exports_all = args.all or any(filters.values()) or is_parquet
    default_names = () if exports_all else "latest"
    result = history.export(
        args.names or default_names,
        format=args.format,
        to=standard_output if is_printed else args.output,
        overwrite=args.force,
        redact=args.redact is not False,
        redact_data=masking.is_on(args),
        subagents=not args.no_subagents,
        conversation=args.conversation,
        **filters,
    )
    if args.json:
        console.json(result)
    elif result.files:
        console.lines(map(one_line, result.files))
    console.hint(_summary(result))
    return 0


def _print(text: str) -> None:
    """Write to standard output as UTF-8 with LF, whatever the locale and the platform."""
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


def _summary(result: Export) -> str:
    summary = f"Exported {words.count(len(result.sessions), 'session')}. "
    if result.masked is None:
        summary += "Secrets are not masked: this export includes any keys that the sessions hold."
    elif result.masked:
        summary += f"Masked {words.count(result.masked, 'secret')}; --no-redact keeps them."
    else:
        summary += "Masked 0 secrets."
    if result.masked is not None and result.format.startswith(("opencode", "jsonl")):
        summary += "\nMasking leaves out attached files such as PDFs. To keep them: --no-redact"
    if result.format.startswith("opencode") and len(result.sessions) > max(len(result.files), 1):
        summary += "\nOpenCode imports only a file's first session. For the subagents: -o FOLDER/"
    if result.format == "claude-code" and len(result.sessions) > max(len(result.files), 1):
        summary += "\nA transcript may lack its subagents. For all files: -o FOLDER/"
    return summary
