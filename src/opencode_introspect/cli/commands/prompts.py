"""List what you typed, most recent first.

Attached files, text that an app added, and prompts to subagents are left out.
A prompt is marked if it follows an interruption or an undo, or if you typed it
to refuse a tool call. Those are often corrections, and one that you keep
repeating belongs in AGENTS.md or CLAUDE.md.
"""

from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import options
from opencode_introspect.cli.console import Console
from opencode_introspect.history import PROMPTS_LIMIT, History

EXAMPLES = (
    "ocin prompts --project . --since 1w",
    "ocin prompts --corrections",
    "ocin prompts --limit 0 --json",
)


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--corrections", action="store_true", help="only the marked ones")
    add("--full", action="store_true", help="show every prompt, and all of its text")
    options.add_limit(parser, PROMPTS_LIMIT, "prompts")
    options.add_json(parser)
    options.add_filters(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    filters = options.filters(args)
    prompts = history.prompts(corrections=args.corrections, limit=args.limit, **filters)
    if args.json:
        console.json(prompts)
        return 0
    if not prompts:
        which = "prompt after an interruption, undo or refusal" if args.corrections else "prompt"
        console.hint(
            f"No {which} passes these filters." if any(filters.values()) else f"No {which}."
        )
        return 0

    from opencode_introspect.render.prompts import prompt_lines

    console.lines(prompt_lines(console.style, prompts, full=args.full))
    hints = [f"Read around one: {options.command_prefix(args)} show {prompts[0].handle}"]
    if len(prompts) == args.limit:
        hints.insert(0, f"The latest {args.limit}; --limit 0 lists all.")
    console.hint(" ".join(hints))
    return 0
