"""Write sessions out, with their subagents and spilled output.

Markdown and HTML are for passing on, so their secrets are masked. JSONL and
OpenCode's own format are for moving data. They stay whole, unless you add
--redact or an agent has them printed. `opencode` is the format of the
generation that has the session; `opencode-1` and `opencode-2` convert it. With
no session it exports the latest, or all that pass the filters.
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
    "ocin export --project . --since 1w --format jsonl",
    "ocin export --all --format opencode --output sessions/",
)


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("names", nargs="*", metavar="SESSION", help="the sessions to export (default: latest)")
    add("--all", action="store_true", help="every session that passes the filters")
    add("-f", "--format", help=f"{', '.join(FORMATS)} (default: as PATH ends, else markdown)")
    add("-o", "--output", metavar="PATH", help="a file, or a folder for one file a session")
    add("--force", action="store_true", help="overwrite files that exist")
    add("--no-subagents", action="store_true", help="leave subagents' sessions out")
    options.add_json(parser)
    options.add_filters(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    filters = options.filters(args)
    if args.all and args.names:
        raise InvalidInputError("Name sessions or give --all, not both.")
    is_printed = args.output in (None, "-")
    standard_output = None if args.json else _print
    done = history.export(
        args.names or (() if args.all or any(filters.values()) else "latest"),
        format=args.format,
        to=standard_output if is_printed else args.output,
        overwrite=args.force,
        redact=args.redact is not False,
        # An agent sees what is printed. A file for moving data stays whole unless told otherwise.
        redact_data=masking.is_on(args) if is_printed else bool(args.redact),
        subagents=not args.no_subagents,
        **filters,
    )
    if args.json:
        console.json(done)
    elif done.files:
        console.lines(map(one_line, done.files))
    console.hint(_summary(done))
    return 0


def _print(text: str) -> None:
    """An export is UTF-8 with LF, whatever the locale and the platform."""
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


def _summary(done: Export) -> str:
    summary = f"Exported {words.count(len(done.sessions), 'session')}. "
    if done.masked is None:
        summary += "Secrets are not masked: this export is whole, with any keys in it."
    elif done.masked:
        summary += f"Masked {words.count(done.masked, 'secret')}; --no-redact keeps them."
    else:
        summary += "Masked 0 secrets."
    if done.format.startswith("opencode") and len(done.sessions) > max(len(done.files), 1):
        summary += "\nOpenCode imports only a file's first session. For the subagents: -o FOLDER/"
    return summary
